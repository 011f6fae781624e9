"""Quicker imports from the kernel's own archives, which never change and hold no stale bytecode."""

import zipimport
from typing import Any

_OWN = ("/lib/python314.zip", "/lib/ipython.zip", "/lib/borch.zip", "/lib/shell.zip")
_BY_PREFERENCE = ("/__init__.pyc", "/__init__.py", ".pyc", ".py")


def install() -> None:
    importer: Any = zipimport.zipimporter
    load_for_filename, forget_contents = importer.get_filename, importer.invalidate_caches

    def get_filename(self: Any, fullname: str) -> str:
        """The stock one loads the module to learn this, so that every import unpacks or compiles it twice."""
        if self.archive in _OWN:
            stem, files = self.prefix + fullname.rpartition(".")[2], self._get_files()
            for ending in _BY_PREFERENCE:
                if stem + ending in files:
                    return f"{self.archive}/{stem}{ending}"
        return load_for_filename(self, fullname)

    def invalidate_caches(self: Any) -> None:
        """Each package that loads asks for this, and listing the archives again takes longer than most imports."""
        if self.archive not in _OWN:
            forget_contents(self)

    importer.get_filename, importer.invalidate_caches = get_filename, invalidate_caches
