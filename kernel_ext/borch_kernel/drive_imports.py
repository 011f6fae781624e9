"""Keeps imports off `/drive` while Python cannot wait for it, as when Pyodide unpacks a package.

The import system would take a folder that it cannot read for an empty one, and remember that.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from pyodide.ffi import can_run_sync


def _is_on_drive(folder: object) -> bool:
    return isinstance(folder, str) and f"{os.path.abspath(folder)}/".startswith("/drive/")


def install() -> None:
    search = PathFinder.find_spec

    def find_spec(
        fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not can_run_sync():
            path = [folder for folder in (sys.path if path is None else path) if not _is_on_drive(folder)]
        return search(fullname, path, target)

    PathFinder.find_spec = staticmethod(find_spec)  # type: ignore[method-assign]
