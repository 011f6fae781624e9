"""The course in Korean, which the build makes from the English notebooks and their translations."""

import ast
import base64
import json
import posixpath
import re

import nbformat
import pytest
from borch_notebook import contents, notebooks, translations
from borch_notebook.build import build
from borch_notebook.errors import UsageError
from harness.format_1 import LOAD, STORED
from harness.lab import write_notebook
from harness.lessons import COURSE, lesson, solutions, sources
from playwright.sync_api import expect

NAMES = sorted(path.stem for path in COURSE.glob("*.ipynb"))
# Names, which Korean writes as they are.
UNCHANGED = {"tanh", "JavaScript", "Python", "## `scope`", "## A U-Net", "## LoRA"}
HANGUL = re.compile("[가-힣]")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return translations.applied(contents.gather([COURSE]), tmp_path_factory.mktemp("translated"))


@pytest.mark.parametrize("name", NAMES)
def test_the_translation_is_whole_and_of_todays_english(name):
    path = COURSE / f"ko/{name}.translation.json"
    _, untranslated, unused = translations.translate(COURSE / f"{name}.ipynb", path, "ko")
    assert not untranslated and not unused
    for english, korean in json.loads(path.read_bytes()).items():
        assert HANGUL.search(korean) or english in UNCHANGED, english
        assert set(re.findall("`[^`]+`", english)) <= set(re.findall("`[^`]+`", korean)), english


def shape_of(source):
    """The program without the words in its strings. An f-string's expressions may come in another order."""
    if "%%" in source or "%load_ext" in source:
        return re.sub(r'// .*|(?<=log\()"[^"]*"', "", source)

    class Wordless(ast.NodeTransformer):
        def visit_JoinedStr(self, node):
            fields = [ast.unparse(part) for part in node.values if isinstance(part, ast.FormattedValue)]
            return ast.Constant(tuple(sorted(fields)))

        def visit_Constant(self, node):
            return ast.Constant("") if isinstance(node.value, str) else node

    return ast.dump(Wordless().visit(ast.parse(source)))


@pytest.mark.parametrize("name", NAMES)
def test_the_korean_lesson_is_the_same_program(name, course):
    english, korean = (
        sources(notebook) + solutions(notebook)
        for notebook in (notebooks.read(course[f"{folder}{name}.ipynb"]) for folder in ("", "ko/"))
    )
    english[0] = translations.PRELUDE.format(language="ko") + english[0]
    assert list(map(shape_of, korean)) == list(map(shape_of, english))
    assert korean[0].startswith("# 설정과 코드") == (name == "17-workbench")
    nbformat.validate(nbformat.read(course[f"ko/{name}.ipynb"], 4))


def test_links_lead_to_lessons_of_their_own_language(course):
    for name, path in contents.notebooks_in(course).items():
        text = "".join(cell.source for cell in notebooks.read(path).cells)
        for label, link in re.findall(r"\[([^]]*)\]\(([^)]*\.ipynb)\)", text):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link))
            stays = target.startswith("ko/") == name.startswith("ko/")
            assert target in course and stays == (label not in ("English", "한국어")), (
                name,
                link,
            )


@pytest.mark.filterwarnings("error:Glyph")
def test_a_korean_lesson_speaks_korean_on_a_desktop(course, desktop):
    notebook, _ = lesson("10-vae", "STEPS=1 BATCH=4", False, course["ko/10-vae.ipynb"].parent)
    lines = "".join(map(desktop, sources(notebook))).splitlines()
    assert [line[:8] for line in lines] == ["테스트 손실 5", "⚠ 목표(150", "✗ 아직 아닙니"]
    assert "means[1]까지 가야 합니다" in lines[2]


def translated(tmp_path, source, wording):
    write_notebook(tmp_path / "course/one.ipynb", source)
    (tmp_path / "course/fr").mkdir()
    (tmp_path / "course/fr/one.translation.json").write_text(wording, encoding="utf-8")
    made = translations.applied(contents.gather([tmp_path / "course"]), tmp_path / "made")
    return sources(notebooks.read(made["fr/one.ipynb"]))[0]


def test_a_translation_stays_text_and_what_it_lacks_is_named(tmp_path, desktop, capsys):
    source = 'é = {"key": 1}  # a note\nprint(f"é {é[\'key\']} of {2:.1f}", len("key"))\nprint("New words")'
    wording = {"a note": "une\n1 / 0", "é {0} of {1}": '{1} "{1 / 0}" \\ {0}', "key": "clé"}
    assert desktop(translated(tmp_path, source, json.dumps(wording))) == '2.0 "{1 / 0}" \\ 1 3\nNew words\n'
    assert 'fr/one.translation.json lacks these passages: ["New words"]' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("wording", "error"),
    [("{", "not valid JSON"), ("[]", "one JSON object"), ('{"got {0}": "eu {1}"}', "numbered fields")],
)
def test_a_broken_translation_is_refused_by_name(wording, error, tmp_path):
    with pytest.raises(UsageError, match=f"one.translation.json.*{error}"):
        translated(tmp_path, "print(f'got {1}')", wording)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The default one."""
    build(output := tmp_path_factory.mktemp("built") / "site")
    return output


@pytest.mark.long
def test_the_welcome_page_follows_a_change_of_language(browse, host):
    with browse(host.url) as lab:
        expect(lab.open().notebook).to_contain_text("Click a cell")
        lab.choose_language("Settings", "Language", "Korean (South Korea) - 한국어(대한민국)")
        expect(lab.page.get_by_role("heading", name="환영합니다")).to_be_visible()
        expect(lab.page.locator(".lm-TabBar-tabLabel", has_text="00-welcome")).to_have_count(2)


def test_a_korean_student_keeps_old_work_and_takes_the_course_offline(browse, host, site, tmp_path):
    # As the first release stored a lesson that was edited.
    edited = write_notebook(tmp_path / "edited.ipynb", "'내가 쓴 답'").read_bytes()
    record = {"path": "01-quick-start_ko.ipynb", "content": base64.b64encode(edited).decode()}
    files = {"keyPath": "path", "records": [record | {"modified": 0, "basedOn": "0" * 64}]}
    stores = {"files": files, "checkpoints": files | {"records": []}}
    with browse(host.url, locale="ko-KR", viewport={"width": 1280, "height": 3000}) as lab:
        lab.page.goto(f"{host.url}borch/icon.svg")
        lab.page.evaluate(LOAD, STORED | {"stores": stores})
        expect(lab.open().notebook).to_contain_text("언어 모델이 번역했으며")
        expect(lab.page.locator(".jp-BreadCrumbs")).to_contain_text("ko")
        lab.wait_until_saved_offline("오프라인 사용 가능")
        host.stop()

        lab.notebook.get_by_role("link", name="1. 빠른 시작").click()
        settings = lab.notebook.locator(".jp-CodeCell .cm-content", has_text="EPOCHS = 2")
        # Whatever the interface has set, the lesson's own first lines decide.
        own = sources(notebooks.read(site / "files/ko/01-quick-start.ipynb"))[0]
        settings.fill("import os; os.environ['LANGUAGE'] = 'en'\n" + re.sub(r"\d+_000", "64", own))
        lab.menu("실행", "모든 셀 실행")
        expect(lab.notebook).to_contain_text(re.compile("✗|Traceback"))
        printed = lab.notebook.inner_text()
        assert "✗ 아직 아닙니다. `guesses`와 `answers`를 비교하세요." in printed
        assert "⚠ 목표(0.98 이상)를 달성하지 못했습니다." in printed
        assert "내가 쓴 답" in lab.run("print(open('../01-quick-start_ko.ipynb').read())")
        lab.notebook.get_by_role("link", name="English").click()
        expect(lab.notebook).to_contain_text("Train a network to read handwritten digits")
