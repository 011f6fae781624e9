"""Wheels from PyPI, through pip, which knows the user's index and proxy."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import cache
from ..errors import UsageError
from .runtime import MARKERS, PLATFORM


def download(folder: Path, *arguments: str) -> None:
    target = [
        "--only-binary=:all:",
        f"--python-version={MARKERS['python_version']}",
        f"--platform={PLATFORM}",
    ]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--retries=1", *target]
    done = subprocess.run([*command, "--dest", folder, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        reason = done.stderr.strip().rpartition("ERROR: ")[2]
        raise UsageError(f"pip found no wheel that runs in a browser ({reason}).")


def newest(requirement: str) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        download(Path(scratch), requirement)
        [wheel] = Path(scratch).iterdir()
        with cache.entry(cache.folder("pypi") / wheel.name) as partial:
            shutil.copyfile(wheel, partial)
    return cache.folder("pypi") / wheel.name


def exactly(name: str, version: str) -> Path:
    """A release never changes, so the cache may answer for it."""
    kept = cache.folder("pypi").glob(f"{name.replace('-', '_')}-{version}-*.whl")
    return next(kept, None) or newest(f"{name}=={version}")
