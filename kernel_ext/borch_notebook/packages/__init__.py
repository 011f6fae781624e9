"""Puts more Python packages on a site, with all that they depend on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..errors import UsageError, note
from . import direct, frontends, names, runtime, tested, transformers_models, wheels
from .distribution import Distribution
from .names import DESKTOP_ONLY, is_built_in, is_known, provider_of
from .resolver import UNNEEDED, Resolver
from .wheels import applies


class Added(NamedTuple):
    found: list[str]
    """Those of the optional names that could be had."""
    for_interface: list[Path]
    """The wheels that hold a JupyterLab extension or a language pack."""


def _parse(text: str) -> list[Requirement]:
    try:
        return [Requirement(one) for one in names.GROUPS.get(text, [direct.absolute(text)])]
    except InvalidRequirement:
        raise UsageError(f"--with {text}: that is neither a data set nor the name of a package.") from None


def names_in(text: str) -> set[str]:
    """The packages that a value of `--with` names."""
    return {canonicalize_name(one.name) for one in _parse(text)}


def _add_if_possible(text: str, resolver: Resolver) -> bool:
    try:
        resolver.add(_parse(text))
    except UsageError as error:
        # The pinned version may need something that another does not.
        if resolver.pins.pop(text, None):
            return _add_if_possible(text, resolver)
        note(f"Going on without {text}: {error}")
        return False
    return True


def _arranged(name: str, version: str, wheel: Path) -> Path:
    is_known_inside = name == "transformers" and version == tested.VERSIONS[name]
    return transformers_models.packed(wheel) if is_known_inside else wheel


def add(
    required: Sequence[str],
    optional: Sequence[str],
    kernel: Path,
    pyodide_dist: str | None,
    pins: Mapping[str, SpecifierSet] | None = None,
) -> Added:
    """One of `optional` that cannot be had is noted, and fails nothing.

    `pins` are kept to where that is possible.
    """
    folder = kernel / "pyodide"
    carried = runtime.read_lock(folder / "pyodide-lock.json")["packages"]
    on_site = {name: wheels.metadata_of(folder / entry["file_name"]) for name, entry in carried.items()}
    resolver = Resolver(names.in_archives(kernel), on_site, Distribution(pyodide_dist))
    resolver.pins.update(pins or {})
    resolver.add([requirement for text in required for requirement in _parse(text)])
    found = [text for text in optional if _add_if_possible(text, resolver)]
    chosen = {name: one.wheel for name, one in resolver.added.items() if one.wheel}
    for wheel in chosen.values():
        frontends.note_limits(wheel)
    for_interface = list(filter(frontends.is_for_interface, chosen.values()))
    for_kernel = {
        name: (_arranged(name, one.version, one.wheel), [other.name for other in one.depends])
        for name, one in resolver.added.items()
        if one.wheel and (one.wheel not in for_interface or frontends.has_python_half(one.wheel))
    }
    wheels.install(for_kernel, folder)
    return Added(found, for_interface)
