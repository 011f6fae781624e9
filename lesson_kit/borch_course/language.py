"""What the lessons' helpers say, in the language that the environment variable `LANGUAGE` names."""

import functools
import importlib.resources
import json
import os
import sys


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


def use_language(language: str) -> None:
    """Has the helpers speak `language`, whatever the interface's is. A translated lesson begins with this."""
    os.environ["LANGUAGE"] = language
    if language.startswith("ko") and sys.platform != "emscripten":
        _give_matplotlib_hangul()


def _give_matplotlib_hangul() -> None:
    """The kernel does this by itself."""
    from borch_notebook.kernel_files import ASSETS
    from matplotlib import font_manager, rcParams

    if "Pretendard" not in rcParams["font.family"]:
        font_manager.fontManager.addfont(ASSETS / "data/fonts/Pretendard-Regular.ttf")
        rcParams["font.family"] = [*rcParams["font.family"], "Pretendard"]
