"""The part of a site that the kernel reads: its code, packages and data."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from . import datasets, downloads, hub_models, packages
from .no_internet import impose as switch_internet_off
from .packages.runtime import ASSETS, require_assets


def write_kernel(
    site: Path,
    extras: Sequence[str] = (),
    pyodide_dist: str | None = None,
    *,
    found: Sequence[str] = (),
    pins: Mapping[str, SpecifierSet] | None = None,
    no_internet: bool = False,
) -> packages.Added:
    """Each of `extras` names a package, or what `datasets.add` takes.

    `found` are names that the course seems to need. Those that can be had are added, and returned.
    `pins` are the versions that it asks for.
    """
    require_assets()
    for folder in ("borch", "data"):
        shutil.rmtree(site / folder, ignore_errors=True)
        shutil.copytree(ASSETS / folder, site / folder)
    if no_internet:
        switch_internet_off(site)
    wanted_packages = [extra for extra in extras if not datasets.is_data(extra)]
    # With a version it names the package, which still needs its vocabulary.
    vocabulary = {"tiktoken"} & {name for text in wanted_packages for name in packages.names_in(text)}
    # A URL comes last, since it may stand for one file of a data set.
    for extra in sorted([*vocabulary, *filter(datasets.is_data, extras)], key=downloads.is_url):
        datasets.add(extra, site / "data")
    libraries = (hub_models.library_of(extra, site / "data") for extra in filter(hub_models.is_model, extras))
    wanted_packages += filter(None, libraries)
    added = [
        name for name in found if datasets.is_data(name) and datasets.add_if_possible(name, site / "data")
    ]
    datasets.write_index(site / "data")
    wished = [name for name in found if not datasets.is_data(name)]
    had, for_interface = packages.add(wanted_packages, wished, site / "borch", pyodide_dist, pins)
    return packages.Added(added + had, for_interface)
