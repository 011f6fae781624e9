"""The text that every site carries."""

import sys

PATH = "text/moby-dick.txt"


def moby_dick() -> str:
    """Herman Melville's Moby-Dick, 1.2 MB, in the public domain."""
    if sys.platform == "emscripten":
        from torch import _site

        return _site.read(PATH).decode()
    from borch_notebook.kernel_files import ASSETS

    return (ASSETS / "data" / PATH).read_text(encoding="utf-8")
