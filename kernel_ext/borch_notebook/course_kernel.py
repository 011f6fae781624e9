"""Gives a course's kernel what the survey found, and tells the teacher what is left to add."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from . import mentions
from .contents import Contents
from .errors import note
from .kernel_files import write_kernel
from .survey import Needs, survey

MOST_FLAGS = 20


def _needs_of(contents: Contents) -> tuple[Needs, Needs]:
    try:
        return survey(contents)
    except Exception as error:
        # The survey only advises, so code that defeats it must not keep the course from being published.
        note(f"The course's code could not be read ({error!r}), so only what --with names is added.")
        return Needs(), Needs()


def _is_given(name: str, extras: Sequence[str]) -> bool:
    given = {canonicalize_name(mentions.requirement_name(extra) or "") for extra in extras}
    return name in given or any(f"{extra}=".startswith(f"{name}=") for extra in extras)


def _names_on(site: Path) -> set[str]:
    lock = json.loads((site / "borch/pyodide/pyodide-lock.json").read_text(encoding="utf-8"))["packages"]
    return {
        canonicalize_name(name) for package, entry in lock.items() for name in (package, *entry["imports"])
    }


def write(
    contents: Contents, site: Path, extras: Sequence[str], pyodide_dist: str | None, no_internet: bool
) -> None:
    """`write_kernel`, with what the course needs besides `extras`. Says what it added, and what it did not."""
    needed, aside = _needs_of(contents)
    found = sorted(name for name in needed.known if not _is_given(name, extras))
    if added := write_kernel(site, extras, pyodide_dist, found=found, no_internet=no_internet):
        note(f"Added what the course uses: {', '.join(added)}")
    settled = {*_names_on(site), *found}

    def suggest(heading: str, counts: Counter[str], separator: str) -> None:
        lacking = [name for name in counts if name not in settled and not _is_given(name, extras)]
        flags = [
            f"--with {shlex.quote(name)}" for name in sorted(lacking, key=lambda one: (-counts[one], one))
        ]
        if flags:
            note(f"{heading}\n  {separator.join(flags[:MOST_FLAGS])}")
        if len(flags) > MOST_FLAGS:
            note(f"There are {len(flags) - MOST_FLAGS} more, which are listed once these are given.")

    suggest(
        "The builder does not know these packages. Look each up on PyPI before you add it:",
        needed.unknown,
        " ",
    )
    suggest("The course seems to download these. To put copies on the site:", needed.addresses, "\n  ")
    suggest("Scripts that no notebook imports or runs would also need:", aside.known, " ")
