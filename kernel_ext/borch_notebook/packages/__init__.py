"""Puts more Python packages on a site, with all that they depend on."""

from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ..errors import UsageError, note
from . import direct, names, runtime, wheels
from .distribution import Distribution
from .names import is_built_in, is_known, provider_of
from .resolver import Resolver


def _parse(text: str) -> list[Requirement]:
    try:
        return [Requirement(one) for one in names.GROUPS.get(text, [direct.absolute(text)])]
    except InvalidRequirement:
        raise UsageError(f"--with {text}: that is neither a data set nor the name of a package.") from None


def add(
    required: Sequence[str], optional: Sequence[str], kernel: Path, pyodide_dist: str | None
) -> list[str]:
    """Returns those of `optional` that were added. One that cannot be had is noted, and fails nothing."""
    folder = kernel / "pyodide"
    carried = runtime.read_lock(folder / "pyodide-lock.json")["packages"]
    on_site = {name: wheels.metadata_of(folder / entry["file_name"]) for name, entry in carried.items()}
    resolver = Resolver(names.in_archives(kernel), on_site, Distribution(pyodide_dist))
    resolver.add([requirement for text in required for requirement in _parse(text)])
    found = []
    for text in optional:
        try:
            resolver.add(_parse(text))
            found.append(text)
        except UsageError as error:
            note(f"Going on without {text}: {error}")
    chosen = {
        name: (one.wheel, [other.name for other in one.depends])
        for name, one in resolver.added.items()
        if one.wheel
    }
    wheels.install(chosen, folder)
    return found
