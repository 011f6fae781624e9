"""What a wheel holds for Jupyter's interface: prebuilt extensions, or a language pack."""

import functools
import json
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from semantic_version import NpmSpec, Version

from ..errors import UsageError, note
from . import wheels

SERVERS = {"jupyter-server", "jupyterlab", "jupyterlab-server", "nbclassic", "notebook", "notebook-shim"}
_MANIFEST = re.compile(
    r"[^/]+\.data/data/share/jupyter/labextensions/((?:@\w[\w.-]*/)?\w[\w.-]*)/package\.json"
)
_SERVER_CONFIG = re.compile(r"[^/]+\.data/data/etc/jupyter/jupyter_server_config\.d/.+")
_CATALOGUE = re.compile(
    r"[^/]+/locale/(?P<locale>[a-z]{2,3}(_[A-Z][a-z]{3})?(_[A-Z]{2})?)/LC_MESSAGES/(?P<domain>[^/]+)\.json"
)
# The module that comes with a mere extension only tells Jupyter where that is, in `_jupyter_labextension_paths`.
_PUBLIC_DEFINITION = re.compile(rb"(?m)^\s*(?:def|class) [^\W_]")


def _members(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def _manifests(wheel: Path) -> list[re.Match[str]]:
    return list(filter(None, map(_MANIFEST.fullmatch, _members(wheel))))


def _is_language_pack(wheel: Path) -> bool:
    return "jupyterlab.languagepack" in wheels.metadata_of(wheel).entry_points.groups


def catalogues(wheel: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """A language pack's translations, each after its locale and its gettext domain."""
    if not _is_language_pack(wheel):
        return
    with zipfile.ZipFile(wheel) as archive:
        for found in filter(None, map(_CATALOGUE.fullmatch, archive.namelist())):
            try:
                yield found["locale"], found["domain"], json.loads(archive.read(found[0]))
            except ValueError as error:
                raise UsageError(f"{wheel.name}: its {found[0]} is not JSON ({error}).") from None


def _extends_a_server(wheel: Path) -> bool:
    return any(map(_SERVER_CONFIG.fullmatch, _members(wheel)))


def _needs_a_server(wheel: Path) -> bool:
    """A library such as jupytext only offers a server something."""
    required = (canonicalize_name(one.name) for one in wheels.requirements_of(wheel))
    return _extends_a_server(wheel) and not SERVERS.isdisjoint(required)


def is_for_interface(wheel: Path) -> bool:
    if wheel.suffix != ".whl":
        return False
    return _is_language_pack(wheel) or (bool(_manifests(wheel)) and not _needs_a_server(wheel))


def has_python_half(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return any(
            name.endswith(".so") or (name.endswith(".py") and _PUBLIC_DEFINITION.search(archive.read(name)))
            for name in archive.namelist()
        )


@functools.cache
def _lab_versions() -> dict[str, Version]:
    """Of JupyterLab's own packages in the site's application."""
    # Our own wheel is built with this package, and without JupyterLite.
    from jupyterlite_core.constants import ALL_APP_ARCHIVES

    with tarfile.open(ALL_APP_ARCHIVES[-1]) as archive:
        member = next(one for one in archive if one.name == "package/lab/package.json")
        pins = json.load(archive.extractfile(member))["resolutions"]  # type: ignore[arg-type]
    return {name: Version(pin.lstrip("~")) for name, pin in pins.items() if name.startswith("@jupyterlab/")}


def _read_manifests(wheel: Path) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(wheel) as archive:
        for found in _manifests(wheel):
            try:
                manifest = json.loads(archive.read(found[0]))
                is_sound = manifest["name"] == found[1] and manifest["jupyterlab"]["_build"]["load"]
            except (ValueError, KeyError, TypeError):
                is_sound = False
            if not is_sound:
                raise UsageError(f"{wheel.name}: its {found[1]} is not a prebuilt JupyterLab extension.")
            yield manifest


def _allows(wanted: str, version: Version) -> bool:
    try:
        return version in NpmSpec(wanted)
    except ValueError:
        # A workspace or a path says nothing of versions.
        return True


def _other_lab(wheel: Path) -> str | None:
    """Says so if an extension in it was built for another JupyterLab."""
    for manifest in _read_manifests(wheel):
        for name, wanted in manifest.get("dependencies", {}).items():
            if (version := _lab_versions().get(name)) and not _allows(wanted, version):
                lab = _lab_versions()["@jupyterlab/application"]
                return f"is for another JupyterLab than the site's {lab} (it asks for {name} {wanted})"
    return None


def _title(wheel: Path) -> str:
    metadata = wheels.metadata_of(wheel)
    return f"{metadata.name} {metadata.version}"


def refuse_if_useless(wheel: Path) -> None:
    """For a wheel that was asked for by name, before its dependencies fail for a reason that says less."""
    if wheel.suffix != ".whl":
        return
    if _needs_a_server(wheel):
        raise UsageError(f"{_title(wheel)} needs a Jupyter server, and a static site has none.")
    if _is_language_pack(wheel) and not list(catalogues(wheel)):
        raise UsageError(f"{_title(wheel)} is a language pack with no compiled translations.")
    if (mismatch := _other_lab(wheel)) and not has_python_half(wheel):
        raise UsageError(f"{_title(wheel)} {mismatch}. Name a version of it that fits.")


def note_limits(wheel: Path) -> None:
    if wheel.suffix != ".whl" or not _manifests(wheel):
        return
    if _needs_a_server(wheel):
        note(f"The extension of {_title(wheel)} needs a Jupyter server, so it is left out.")
    elif _extends_a_server(wheel):
        note(f"{_title(wheel)} has a part for a Jupyter server. What depends on that part will not work.")
    elif mismatch := _other_lab(wheel):
        note(f"The extension of {_title(wheel)} {mismatch}. It is added, and may not work.")


def unpack_extensions(wheel: Path, folder: Path) -> None:
    """JupyterLite then finds them in `folder`, with their settings and themes."""
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        for found in _manifests(wheel):
            source, target = found[0].removesuffix("package.json"), folder / found[1]
            inside = (name for name in archive.namelist() if name.startswith(source))
            archive.extractall(scratch, [name for name in inside if not name.endswith(".map")])
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(Path(scratch, source), target)
