"""Wheels from PyPI, through pip, which knows the user's index and proxy."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from .. import cache, terminal
from ..errors import UsageError, note
from .runtime import MARKERS, PLATFORM, can_run


class Unreachable(UsageError):
    """The index did not answer, which is no fault of the package."""


def download(folder: Path, *arguments: str) -> None:
    target = [
        "--only-binary=:all:",
        f"--python-version={MARKERS['python_version']}",
        f"--platform={PLATFORM}",
    ]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--retries=1", *target]
    done = subprocess.run(
        [*command, "--dest", folder, *arguments],
        capture_output=True,
        env=os.environ | terminal.PYTHON_IN_UTF8,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        # pip's last line is the same as for a name that the index lacks.
        if "Retrying" in done.stderr:
            raise Unreachable("pip could not reach PyPI, or the index that it is set to use.")
        reason = done.stderr.strip().rpartition("ERROR: ")[2]
        raise UsageError(f"pip found no wheel that runs in a browser ({reason}).")


def _newest_kept(requirement: str) -> Path | None:
    wanted, kept = Requirement(requirement), {}
    for wheel in cache.folder("pypi").glob("*.whl"):
        name, version, _, tags = parse_wheel_filename(wheel.name)
        if name == canonicalize_name(wanted.name) and can_run(tags):
            kept[version] = wheel
    fitting = list(wanted.specifier.filter(kept))
    return kept[max(fitting)] if fitting else None


def newest(requirement: str) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            download(Path(scratch), requirement)
        except UsageError:
            # A proxy that answers with an error looks like an index with no such package.
            if (kept := _newest_kept(requirement)) is None:
                raise
            note(f"pip could not get {requirement} from its index. Using the cached {kept.name}.")
            return kept
        [wheel] = Path(scratch).iterdir()
        with cache.entry(cache.folder("pypi") / wheel.name) as partial:
            shutil.copyfile(wheel, partial)
    return cache.folder("pypi") / wheel.name


def exactly(name: str, version: str) -> Path:
    """A release never changes, so the cache may answer for it."""
    return _newest_kept(f"{name}=={version}") or newest(f"{name}=={version}")
