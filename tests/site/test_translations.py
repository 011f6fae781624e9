"""Every sentence that the source gives to `say` has its Korean, and the catalogues hold nothing else."""

import ast
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LITERAL = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
SENTENCE = rf"{LITERAL}(?:\s*\+\s*{LITERAL})*"
CALL = re.compile(
    rf"\bsay\(\s*(?P<plain>{SENTENCE})\s*[,)]"
    rf"|\bsayCount\([^\"']*?{SENTENCE},\s*(?P<many>{SENTENCE})\s*[,)]"
    r"|\bsay(?:Count)?\("
)


def in_typescript(path):
    source = path.read_text("utf-8")
    assert not re.search(r"(?m)^(export )?const \w+ =\s+say", source), f"{path} speaks as it loads"
    for call in CALL.finditer(source):
        sentence = call["plain"] or call["many"]
        assert sentence, f"{path}: the sentence is no literal in {source[call.start() :][:60]!r}"
        yield "".join(map(ast.literal_eval, re.findall(LITERAL, sentence)))


def in_python(path):
    for call in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(call, ast.Call) and ast.unparse(call.func) in ("say", "language.say"):
            assert isinstance(call.args[0], ast.Constant), f"{path}:{call.lineno}: the sentence is no literal"
            yield call.args[0].value


def sentences_under(*folders):
    readers = {".ts": in_typescript, ".py": in_python}
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.name != "say.ts")
    return {sentence for path in paths if path.suffix in readers for sentence in readers[path.suffix](path)}


def placeholders(sentence):
    return set(re.findall(r"\{[^{}]*\}", sentence))


@pytest.mark.parametrize(
    ("catalogues", "sources"),
    [
        ("kernel_ext/translations/ko", ["kernel_ext/src", "kernel_ext/borch_kernel"]),
        ("lesson_kit/borch_course/translations/ko", ["lesson_kit"]),
    ],
    ids=["page and kernel", "lesson kit"],
)
def test_the_korean_catalogues_fit_the_source(catalogues, sources):
    said = sentences_under(*sources)
    files = sorted((ROOT / catalogues).glob("*.json"))
    entries = [entry for file in files for entry in json.loads(file.read_bytes()).items()]
    korean = dict(entries)
    faults = {
        "with no Korean": sorted(said - korean.keys()),
        "said nowhere": sorted(korean.keys() - said),
        "with other placeholders": [en for en, ko in entries if placeholders(en) != placeholders(ko)],
        "with two translations": [en for en, ko in entries if ko != korean[en]],
        "left in English": [en for en, ko in entries if not re.search("[가-힣]", ko)],
    }
    assert said
    assert not any(faults.values()), json.dumps(faults, indent=1, ensure_ascii=False)


def test_the_gaps_that_we_fill_are_sentences_of_jupyter(site):
    scripts = "".join(file.read_text("utf-8") for file in (site / "build").glob("*.js"))
    pack = json.loads((site / "api/translations/ko_KR.json").read_bytes())["data"]
    gaps = sorted((ROOT / "kernel_ext/translations/ko/jupyter").glob("*.json"))
    assert gaps
    for file in gaps:
        for english, korean in json.loads(file.read_bytes()).items():
            assert f'"{english}"' in scripts or f"'{english}'" in scripts, (
                f"Jupyter no longer says {english!r}"
            )
            assert pack[file.stem][english] == [korean], f"Jupyter's own pack now has {english!r}"
