"""What outlives a build: downloads, the compiler, and the wheels that it made."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs


def folder(name: str) -> Path:
    path = Path(
        os.environ.get("BORCH_CACHE") or platformdirs.user_cache_dir("borch-notebook"), name
    ).resolve()
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextlib.contextmanager
def entry(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` once it is whole. So a build may be killed, or run twice at once."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        yield Path(scratch, target.name)
        Path(scratch, target.name).replace(target)
