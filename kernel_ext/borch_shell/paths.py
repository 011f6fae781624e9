"""Checks paths, and goes through folders."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path


def has_false_slash(path: str) -> bool:
    """Emscripten overlooks a final slash, which says that the path is a folder."""
    return path.endswith("/") and not os.path.isdir(path)


def check_final_slash(path: str) -> None:
    if has_false_slash(path):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))


def require(path: str) -> None:
    """Raises the system's error if there is nothing at `path`."""
    os.lstat(path)
    check_final_slash(path)


def walk(top: str, deepest: int | None = None, folders_last: bool = False) -> Iterator[tuple[str, int]]:
    """`top` and all that is under it in the order of their names, each with its depth."""

    def visit(path: str, depth: int) -> Iterator[tuple[str, int]]:
        if not folders_last:
            yield path, depth
        if depth != deepest and os.path.isdir(path) and not os.path.islink(path):
            for name in sorted(os.listdir(path)):
                yield from visit(os.path.join(path, name), depth + 1)
        if folders_last:
            yield path, depth

    require(top)
    return visit(top, 0)


@contextlib.contextmanager
def same_folder() -> Iterator[None]:
    """Comes back to the working folder, or to what is left of it."""
    folder = Path.cwd()
    try:
        yield
    finally:
        os.chdir(next(path for path in (folder, *folder.parents) if path.is_dir()))
