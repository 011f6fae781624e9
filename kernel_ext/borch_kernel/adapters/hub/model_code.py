"""transformers' models, which a site's builder has packed and listed. One that pip installed has them as published."""

import json
import sys
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

_PACKAGE = "transformers.models"


class _Unpacker:
    """A finder that finds nothing, and puts a model's files where the next one will look."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._archive = folder, zipfile.ZipFile(folder / "packed.zip")
        self._waiting: dict[str, list[str]] = defaultdict(list)
        for path in self._archive.namelist():
            self._waiting[f"{_PACKAGE}.{path.partition('/')[0]}"].append(path)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in self._waiting:
            self._archive.extractall(self._folder, self._waiting[name])
            del self._waiting[name]
            sys.path_importer_cache.pop(str(self._folder), None)


def adapt(utils: Any) -> None:
    import_utils = utils.import_utils
    folder, scan = Path(import_utils.__file__).parents[1] / "models", import_utils.define_import_structure
    if not (folder / "packed.zip").exists():
        return
    listed = json.loads((folder / "names.json").read_bytes())

    def define_import_structure(module_path: str | Path, prefix: str | None = None) -> Any:
        if Path(module_path) not in (folder, folder / "__init__.py"):
            return scan(module_path, prefix)
        start = f"{prefix}." if prefix else ""
        return {
            frozenset(needs): {start + module: set(names) for module, names in modules.items()}
            for needs, modules in listed
        }

    import_utils.define_import_structure = define_import_structure
    sys.meta_path.insert(0, _Unpacker(folder))
