"""What outlives a build: downloads, the compiler, and the wheels that it made."""

import contextlib
import filecmp
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from .errors import UsageError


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
        yield (partial := Path(scratch, target.name))
        try:
            partial.replace(target)
        except PermissionError as error:
            # Windows replaces no file that is open, as this one is while another build reads it.
            if not (target.exists() and filecmp.cmp(partial, target, shallow=False)):
                raise UsageError(f"{target} cannot be replaced ({error.strerror}). Is it open?") from None
