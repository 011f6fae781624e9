"""Reads off a site, or off the assets that one is made from, what it ships and on which terms."""

import functools
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from email.parser import HeaderParser
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.utils import canonicalize_name

from .. import copies
from ..packages.runtime import ASSETS, read_lock
from .component import LICENCE_FILE, Component

KNOWN = ASSETS / "licences/known.json"
"""What no shipped file says of itself. `tools/third_party` writes it."""

_LONGEST_NAME = 80
_BUNDLED = "third-party-licenses.json"


@functools.cache
def _known() -> dict[str, Any]:
    return json.loads(KNOWN.read_bytes())


def _completed(component: Component) -> Component:
    """Many packages name a licence, and leave its text in their repository."""
    if component.texts:
        return component
    holders = _known()["holders"]
    holder = next((holders[start] for start in holders if component.name.startswith(start)), "")
    return replace(component, holder=component.holder or holder).with_standard_texts(_known()["standard"])


def _listed(group: str) -> list[Component]:
    return [_completed(Component(**fields)) for fields in _known()["groups"].get(group, ())]


def _licence_in(metadata: Any) -> str:
    stated = metadata["License-Expression"] or metadata["License"] or ""
    if 0 < len(stated) <= _LONGEST_NAME and stated != "UNKNOWN":
        return stated
    classifiers = (one.split(" :: ") for one in metadata.get_all("Classifier", []))
    return ", ".join(parts[-1] for parts in classifiers if parts[0] == "License")


def _package(archive: zipfile.ZipFile, folder: str, files: Sequence[str]) -> Component:
    """`folder` is its `.dist-info`, and `files` are all that are its own."""
    metadata = HeaderParser().parsestr(archive.read(f"{folder}/METADATA").decode(errors="replace"))
    texts = {
        name.removeprefix(f"{folder}/").removeprefix("licenses/"): archive.read(name).decode(errors="replace")
        for name in sorted(files, key=lambda name: (not name.startswith(folder), name.count("/"), name))
        if not name.endswith("/")
        and (name.startswith(f"{folder}/licenses/") or LICENCE_FILE.fullmatch(PurePosixPath(name).name))
    }
    if not texts and len(metadata["License"] or "") > _LONGEST_NAME:
        texts = {"METADATA": metadata["License"]}
    urls = [one.partition(",")[2].strip() for one in metadata.get_all("Project-URL", [])]
    address = metadata["Home-page"] or next(iter(urls), "")
    return Component(metadata["Name"], metadata["Version"], _licence_in(metadata), address, texts=texts)


def _packages_in(file: Path) -> Iterator[Component]:
    """Those of a wheel, or of an archive that several were unpacked into, each followed by what is built into it."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        for found in filter(None, map(re.compile(r"([^/]+\.dist-info)/METADATA").fullmatch, names)):
            own = names
            if file.suffix != ".whl":
                record = archive.read(f"{found[1]}/RECORD").decode().splitlines()
                own = sorted({line.partition(",")[0] for line in record}.intersection(names))
            yield _completed(package := _package(archive, found[1], own))
            yield from _listed(f"in {canonicalize_name(package.name)}")


def _python_packages(kernel: Path) -> Iterator[Component]:
    yield from _packages_in(kernel / "ipython.zip")
    for name, entry in read_lock(kernel / "pyodide/pyodide-lock.json")["packages"].items():
        if entry["file_name"].endswith(".whl"):
            yield from _packages_in(kernel / "pyodide" / entry["file_name"])
        else:
            yield from _listed(f"in {name}") or [Component(name, entry["version"])]


def _bundled(listing: Path) -> Iterator[Component]:
    """Jupyter's builder leaves such a list beside each bundle."""
    for one in json.loads(listing.read_bytes())["packages"] if listing.exists() else ():
        texts = {"LICENSE": text} if (text := (one.get("extractedText") or "").strip()) else {}
        licence = str(one.get("licenseId") or "")
        yield _completed(Component(one["name"], one.get("versionInfo") or "", licence, texts=texts))


def _extensions(folder: Path) -> Iterator[Component]:
    for manifest in sorted([*folder.glob("[!@]*/package.json"), *folder.glob("@*/*/package.json")]):
        facts = json.loads(manifest.read_bytes())
        if facts["name"] != "borch-notebook":
            licence, address = str(facts.get("license") or ""), str(facts.get("homepage") or "")
            yield _completed(Component(facts["name"], facts.get("version", ""), licence, address))
        yield from _bundled(manifest.parent / "static" / _BUNDLED)


def _interface(root: Path, wheels: Sequence[Path]) -> Iterator[Component]:
    # The wheel has no JupyterLite: a site gets it from `jupyterlite-core`.
    if (root / "build").is_dir():
        yield from _bundled(root / "build" / _BUNDLED)
        yield from _listed("jupyterlite")
    yield from _extensions(root / "extensions")
    yield from _listed("bundles")
    for wheel in [*sorted((ASSETS / "language-packs").glob("*.whl")), *wheels]:
        yield from _packages_in(wheel)


def _data_set(folder: Path) -> Component:
    files = [file for file in sorted(folder.iterdir()) if LICENCE_FILE.fullmatch(file.name)]
    if not (credit := folder / "CREDIT.txt").exists():
        return Component(folder.name)
    texts = {file.name: file.read_text("utf-8", "replace") for file in [credit, *files]}
    title, _, rest = texts[credit.name].partition("\n")
    stated = re.search(r"(?m)^Licence: (.*)", rest)
    found = Component(title, licence=stated[1] if stated else "", texts=texts)
    return found if files else found.with_standard_texts(_known()["standard"])


def _data(folder: Path) -> Iterator[Component]:
    yield from (_data_set(one) for one in folder.iterdir() if one.is_dir() and one.name != "copies")
    for address, entry in copies.read_index(folder).items():
        if entry["parts"][0].startswith("copies/"):
            yield Component(address, licence="As its publisher states", address=address)


def shipped(root: Path, wheels: Sequence[Path] = ()) -> dict[str, list[Component]]:
    """By section. `wheels` are those that the interface took extensions and language packs from."""
    sections = {
        "The Python runtime": _listed("runtime"),
        "Python packages": _python_packages(root / "borch"),
        "The interface": _interface(root, wheels),
        "Data, fonts and models": _data(root / "data"),
    }
    return {
        title: sorted({repr(one): one for one in found}.values(), key=lambda one: one.name.lower())
        for title, found in sections.items()
    }
