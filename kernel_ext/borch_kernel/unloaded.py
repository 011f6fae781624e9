"""What `importlib.metadata` sees of a package that the site has and that nothing has imported yet."""

import importlib.metadata
from typing import Any

from torch._core.bridge import wait

from . import packages


class Unloaded(importlib.metadata.Distribution):
    """Its name, version, requirements and entry points are in the lock file. Asking for its files loads it."""

    def __init__(self, package: str) -> None:
        self._package = package

    def _loaded(self) -> importlib.metadata.Distribution:
        wait(packages.load([self._package]))
        return importlib.metadata.distribution(self._package)

    def read_text(self, filename: str) -> str | None:
        if filename == "RECORD":
            return self._loaded().read_text(filename)
        return packages.on_site()[self._package]["metadata"].get(filename) or None

    def locate_file(self, path: Any) -> Any:
        return self._loaded().locate_file(path)
