"""The examples in the manual's pages."""

import re

from .tab import ROOT

LIBRARIES_PAGE = ROOT / "docs/libraries.md"


def examples_in(page):
    """Each one's code, and what the page shows that it prints, if anything."""
    return re.findall(r"```(?:python|js)\n(.*?)```(?:\n```text\n(.*?)```)?", page.read_text(), re.S)
