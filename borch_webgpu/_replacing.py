"""Writes a file so that a failure, or Stop, leaves the one before it whole."""

import contextlib
import fcntl
import itertools
import os
import stat
import time
from collections.abc import Iterator
from typing import BinaryIO

# A draft is locked only just after it is made, and not at all on plain http://.
_FRESH_SECONDS = 10
# Of a name's 255 bytes, these leave room for the suffix.
_LONGEST_STEM = 230


def _remove_if_abandoned(draft: str) -> None:
    """A kernel that is restarted in mid-save leaves one behind."""
    with contextlib.suppress(OSError), open(draft, "r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(file.fileno())
        if status.st_nlink and time.time() - status.st_mtime > _FRESH_SECONDS:
            os.remove(draft)


def _new_draft(target: str) -> BinaryIO:
    """Another kernel may be saving to the same path."""
    folder, name = os.path.split(target)
    stem = os.path.join(folder, os.fsencode(name)[:_LONGEST_STEM].decode(errors="ignore"))
    drafts = (f"{stem}.saving{number or ''}" for number in itertools.count())
    while True:
        _remove_if_abandoned(draft := next(drafts))
        with contextlib.suppress(FileExistsError):
            return open(draft, "xb")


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
    if mode is not None and not mode & stat.S_IWUSR:
        # Renaming would replace a file that may not be written.
        open(path, "ab").close()
    try:
        draft = _new_draft(target)
    except OSError as error:
        error.filename = path
        raise
    try:
        with draft:
            fcntl.lockf(draft, fcntl.LOCK_EX)
            yield draft
            draft.flush()
            if mode is not None and mode != os.stat(draft.name).st_mode:
                os.chmod(draft.name, stat.S_IMODE(mode))
            os.replace(draft.name, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(draft.name)
        raise
