"""Makes `ko/NAME.ipynb` from `NAME.ipynb` and `ko/NAME.translation.json`, so that a lesson's code is kept once."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from . import notebooks
from .contents import Contents
from .errors import UsageError, note
from .notebooks import Notebook
from .passages import FIELD, reword_all

NAME = re.compile(r"(?P<above>(.*/)?)(?P<language>[a-z]{2})/(?P<lesson>[^/]+)\.translation\.json")
PRELUDE = 'from borch_course import use_language\n\nuse_language("{language}")\n\n'


class Translated(NamedTuple):
    notebook: Notebook
    untranslated: list[str]
    unused: list[str]


def _read(path: Path) -> dict[str, str]:
    try:
        wording = json.loads(path.read_bytes())
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(wording, dict) or not all(isinstance(said, str) for said in wording.values()):
        raise UsageError(f"{path} should be one JSON object, from each passage to its translation.")
    for passage, said in wording.items():
        if set(FIELD.findall(passage)) != set(FIELD.findall(said)):
            raise UsageError(f"{path}: {said!r} does not have the numbered fields of {passage!r}.")
    return wording


def translate(original: Path, translation: Path, language: str) -> Translated:
    """A passage with no translation stays as it is."""
    notebook, wording, met = notebooks.read(original), _read(translation), dict[str, None]()

    def reword(passage: str) -> str:
        met[passage] = None
        return wording.get(passage, passage)

    reword_all(notebook, reword)
    python = (cell for cell in notebooks.code_cells(notebook).values() if not cell.source.startswith("%%"))
    if first := next(python, None):
        # A folded cell shows its first line, so comments stay at the top.
        first.source = re.sub(
            r"\A(#.*\n)*", lambda top: top[0] + PRELUDE.format(language=language), first.source
        )
    untranslated = [passage for passage in met if passage not in wording]
    return Translated(notebook, untranslated, [passage for passage in wording if passage not in met])


def applied(contents: Contents, scratch: Path) -> Contents:
    """`contents` with a notebook, written under `scratch`, in the place of each translation."""
    result = dict(contents)
    for name, path in contents.items():
        if not (found := NAME.fullmatch(name)):
            continue
        lesson, made = (
            found.expand(r"\g<above>\g<lesson>.ipynb"),
            name.removesuffix("translation.json") + "ipynb",
        )
        if lesson not in contents:
            raise UsageError(f"{path} translates {lesson}, which the course does not have.")
        if made in contents:
            raise UsageError(
                f"{path} would make {made}, which the course has already. Remove one of the two."
            )
        notebook, untranslated, _ = translate(contents[lesson], path, found["language"])
        if untranslated:
            note(f"{name} lacks these passages: {json.dumps(untranslated, ensure_ascii=False)}")
        target = scratch / made
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(json.dumps(notebook, indent=1, ensure_ascii=False).encode())
        # Or every build would be a new version of the site.
        modified = max(source.stat().st_mtime for source in (path, contents[lesson]))
        os.utime(target, (modified, modified))
        del result[name]
        result[made] = target
    return result


def versions_of(lesson: str, contents: Contents) -> dict[str, str]:
    """The lesson's path in each language that has a folder with it."""
    above, slash, name = lesson.rpartition("/")
    version = re.compile(f"{re.escape(above + slash)}([a-z]{{2}})/{re.escape(name)}")
    return {found[1]: found[0] for found in map(version.fullmatch, contents) if found}
