"""Gives a course's kernel what the survey found, and tells the teacher what is left to add."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from . import copies, datasets, hub_models, packages, terminal
from .contents import Contents
from .errors import note
from .kernel_files import write_kernel
from .packages import names, runtime
from .survey import Needs, survey

MOST_FLAGS = 20


def _needs_of(contents: Contents) -> tuple[Needs, Needs]:
    try:
        return survey(contents)
    except Exception as error:
        # The survey only advises, so code that defeats it must not keep the course from being published.
        note(f"The course's code could not be read ({error!r}), so only what --with names is added.")
        return Needs(), Needs()


def _given(extras: Sequence[str], mentioned: Iterable[str]) -> set[str]:
    """Those of `mentioned` that the teacher's own flags settle."""
    named = {name for extra in extras if not datasets.is_data(extra) for name in packages.names_in(extra)}
    return {
        name for name in mentioned if name in named or any(f"{one}=".startswith(f"{name}=") for one in extras)
    }


def _pins(requirements: Iterable[Requirement]) -> dict[str, SpecifierSet]:
    pins: dict[str, SpecifierSet] = {}
    for one in requirements:
        if one.specifier:
            name = canonicalize_name(one.name)
            pins[name] = pins.get(name, SpecifierSet()) & one.specifier
    return pins


def _with_extras(requirements: Iterable[Requirement]) -> set[str]:
    """One extra at a time, so that one which cannot be had keeps out no other."""
    return {
        f"{canonicalize_name(one.name)}[{extra}]"
        for one in requirements
        for extra in one.extras
        if packages.is_known(one.name) or packages.is_built_in(one.name)
    }


def _tell_of_other_versions(requirements: Iterable[Requirement], versions: dict[str, str]) -> None:
    unmet = {
        f"{one.name}{one.specifier} (it has {version})"
        for one in requirements
        if (version := versions.get(canonicalize_name(one.name)))
        and not one.specifier.contains(version, prereleases=True)
    }
    if unmet:
        note(f"The course asks for versions that the site lacks: {', '.join(sorted(unmet))}")


def _suggest(heading: str, counts: Counter[str], settled: set[str], separator: str = " ") -> None:
    lacking = sorted(counts.keys() - settled, key=lambda name: (-counts[name], name))
    if flags := [f"--with {terminal.quote(name)}" for name in lacking]:
        note(f"{heading}\n  {separator.join(flags[:MOST_FLAGS])}")
    if len(flags) > MOST_FLAGS:
        note(f"There are {len(flags) - MOST_FLAGS} more, which are listed once these are given.")


def write(
    contents: Contents, site: Path, extras: Sequence[str], pyodide_dist: str | None, no_internet: bool
) -> tuple[Needs, list[Path]]:
    """`write_kernel`, with what the course needs besides `extras`. Says what it added, and what it did not.

    Returns what the lessons need, and the wheels that hold something for the interface.
    """
    needed, aside = _needs_of(contents)
    mentioned = {*needed.known, *needed.unknown, *needed.addresses, *aside.known, *aside.unknown}
    settled = _given(extras, mentioned) | packages.UNNEEDED
    found = sorted((needed.known.keys() - settled) | _with_extras(needed.requirements))
    pins = _pins(needed.requirements)
    added, for_interface = write_kernel(
        site, extras, pyodide_dist, found=found, pins=pins, no_internet=no_internet
    )
    if added:
        note(f"Added what the course uses: {', '.join(added)}")

    lock = runtime.read_lock(site / "borch/pyodide/pyodide-lock.json")["packages"]
    versions = {name: one.version for name, one in names.in_archives(site / "borch").items()}
    _tell_of_other_versions(needed.requirements, versions | {name: lock[name]["version"] for name in lock})
    settled |= {
        *found,
        *lock,
        *(canonicalize_name(name) for entry in lock.values() for name in entry["imports"]),
    }
    if desktop_only := sorted(needed.unknown.keys() & packages.DESKTOP_ONLY - settled):
        note(f"The course names packages that do not run in a browser: {', '.join(desktop_only)}")
    settled |= packages.DESKTOP_ONLY

    look_up = "Look each up on PyPI before you add it:"
    _suggest(f"The builder does not know these packages. {look_up}", needed.unknown, settled)
    _suggest(
        "The course seems to download these. To put copies on the site:", needed.addresses, settled, "\n  "
    )
    index = copies.read_index(site / "data")
    copied = {model for model in needed.models if hub_models.index_key(model) in index}
    _suggest(
        "The course seems to load these models. To put copies on the site:", needed.models, copied, "\n  "
    )
    _suggest("Scripts that no notebook imports or runs would also need:", aside.known, settled)
    _suggest(
        f"Such scripts name packages that the builder does not know. {look_up}",
        aside.unknown,
        settled | needed.unknown.keys(),
    )
    return needed, for_interface
