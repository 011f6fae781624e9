"""The part of a site that the kernel reads: its code, packages and data."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import datasets, packages
from .errors import UsageError, note

ASSETS = Path(__file__).parent / "assets"


def write_kernel(
    site: Path,
    extras: Sequence[str] = (),
    pyodide_dist: str | None = None,
    *,
    found: Sequence[str] = (),
    no_internet: bool = False,
) -> list[str]:
    """Each of `extras` names a package, or a data set with an optional `=FOLDER` or `=URL`.

    `found` are names that the course seems to need. Those that can be had are added, and returned.
    """
    if not (ASSETS / "borch").is_dir():
        raise UsageError("This copy of borch-notebook has no built assets. In a checkout, run `make assets`.")
    for folder in ("borch", "data"):
        shutil.rmtree(site / folder, ignore_errors=True)
        shutil.copytree(ASSETS / folder, site / folder)
    wanted_packages, added = [], []
    for extra in extras:
        name, _, source = extra.partition("=")
        if name in datasets.EXTRAS:
            datasets.add(name, source or None, site / "data")
        else:
            wanted_packages.append(extra)
    for name in found:
        if name in datasets.EXTRAS and not (site / "data" / name).exists():
            try:
                datasets.add(name, None, site / "data")
                added.append(name)
            except UsageError as error:
                note(f"Going on without {name}. {error}")
    datasets.write_index(site / "data")
    wished = [name for name in found if name not in datasets.EXTRAS]
    added += packages.add(wanted_packages, wished, site / "borch", pyodide_dist)
    return added
