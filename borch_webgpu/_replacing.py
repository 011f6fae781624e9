"""Writes a file so that a failure, or Stop, leaves the one before it whole."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens `<path>.saving`, which takes the place of `path` when the block ends well."""
    path = os.fspath(path)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    # A device has no contents to keep, and a folder or an empty name gets its error from `open`.
    if not os.path.basename(path) or (mode is not None and not stat.S_ISREG(mode)):
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path) if os.path.islink(path) else path
    sibling = f"{target}.saving"
    if mode is not None and not mode & stat.S_IWUSR:
        # Renaming would replace a file that may not be written.
        open(path, "ab").close()
    try:
        with open(sibling, "wb") as file:
            yield file
        if mode is not None and mode != os.stat(sibling).st_mode:
            os.chmod(sibling, stat.S_IMODE(mode))
        os.replace(sibling, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(sibling)
        if isinstance(error, OSError) and error.filename == sibling:
            error.filename = path
        raise
