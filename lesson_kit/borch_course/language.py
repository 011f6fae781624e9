"""What the lessons' helpers say, in the language that the environment variable `LANGUAGE` names."""

import functools
import importlib.resources
import json
import os


@functools.cache
def _translations(language: str) -> dict[str, str]:
    """From English to that language. Each file in its folder is the wording of one part."""
    folder = importlib.resources.files("borch_course") / "translations" / language
    files = folder.iterdir() if language and folder.is_dir() else ()
    return {english: said for file in files for english, said in json.loads(file.read_bytes()).items()}


def say(english: str, /, **values: object) -> str:
    """`english` is a format string, and stays English where there is no translation."""
    language = os.environ.get("LANGUAGE", "")[:2]
    return _translations(language).get(english, english).format(**values)
