"""Imports from the kernel's own archives. They never change and hold no stale bytecode, which saves work."""

import os
import sys
import zipimport
from typing import Any

import _borch_host as host

COMPANIONS = {name: f"/lib/{name}.zip" for name in ("borch_onnx", "tensorboard", "tiktoken", "tokenizers")}
_OWN = ("/lib/python314.zip", "/lib/ipython.zip", "/lib/borch.zip", "/lib/shell.zip", *COMPANIONS.values())
_BY_PREFERENCE = ("/__init__.pyc", "/__init__.py", ".pyc", ".py")


class _CompanionsFetcher:
    """Finds nothing itself. It puts an archive on the path, where a folder of logs cannot hide `tensorboard`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if (archive := COMPANIONS.get(name)) and archive not in sys.path:
            from torch._core.bridge import wait

            wait(host.fetchArchive(os.path.basename(archive)))
            sys.path.insert(sys.path.index("/lib/borch.zip"), archive)


def install() -> None:
    sys.meta_path.insert(0, _CompanionsFetcher())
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
