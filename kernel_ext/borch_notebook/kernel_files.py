"""The part of a site that the kernel reads: its code, packages and data."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import datasets, packages
from .errors import UsageError

ASSETS = Path(__file__).parent / "assets"


def write_kernel(site: Path, extras: Sequence[str] = (), pyodide_dist: str | None = None) -> None:
    """Each of `extras` names a package, or a data set with an optional `=FOLDER` or `=URL`."""
    if not (ASSETS / "borch").is_dir():
        raise UsageError("This copy of borch-notebook has no built assets. In a checkout, run `make assets`.")
    for folder in ("borch", "data"):
        shutil.rmtree(site / folder, ignore_errors=True)
        shutil.copytree(ASSETS / folder, site / folder)
    wanted_packages = []
    for extra in extras:
        name, _, source = extra.partition("=")
        if name in datasets.EXTRAS:
            datasets.add(name, source or None, site / "data")
        else:
            wanted_packages.append(extra)
    datasets.write_index(site / "data")
    packages.add(wanted_packages, site / "borch", ASSETS / "stock-lock.json", pyodide_dist)
