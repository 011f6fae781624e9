"""The notices that go with others' work: a page on each site, and a text file in the wheel."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import UsageError, note
from ..packages.runtime import ASSETS
from . import inventory, page
from .component import Component

# `src/page/licenses.ts` opens this.
PAGE = "borch/licenses.html"
OURS = ASSETS / "licences/LICENSE"
FOR_THE_WHEEL = ASSETS / "THIRD-PARTY-NOTICES.txt"


def _unknown(sections: page.Sections) -> str:
    return ", ".join(one.name for components in sections.values() for one in components if one.is_unknown)


def write_page(site: Path, wheels: Sequence[Path] = ()) -> None:
    """`wheels` are those that the interface took extensions and language packs from."""
    sections = inventory.shipped(site, wheels)
    if unknown := _unknown(sections):
        note(f"These state no licence, so make sure that you may publish them: {unknown}")
    ours = Component("borch-notebook", licence="BSD-3-Clause", texts={"LICENSE": OURS.read_text("utf-8")})
    (site / PAGE).write_bytes(page.as_html(ours, sections).encode(errors="replace"))
    shutil.copyfile(OURS, site / "borch/LICENSE.txt")


def write_for_the_wheel() -> None:
    sections = inventory.shipped(ASSETS)
    if unknown := _unknown(sections):
        raise UsageError(f"The wheel would ship these with no licence: {unknown}. See tools/third_party.")
    FOR_THE_WHEEL.write_bytes(page.as_text(sections).encode())
