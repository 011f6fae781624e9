"""Rearranges transformers' wheel for a quick import. No file is changed.

Its 500 models are nine tenths of it, a session uses two or three, and its import reads the source of them all to
list their names. So they go into an archive beside that list, and `adapters/hub/model_code.py` unpacks each when it
is imported.
"""

import ast
import functools
import hashlib
import json
import os
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from .. import cache
from . import slim

_MODELS = "transformers/models/"
_SELDOM_USED = re.compile(rf"{_MODELS}(?!auto/)\w+/.+")
# Importing their module would take all that transformers depends on.
_SCANNER = re.compile(r"\w+_import_structure\w*|fetch__all__|BASE_FILE_REQUIREMENTS|_TORCHVISION_\w+|\w+_T")


def _names_in_models(unpacked: Path) -> list[Any]:
    """What transformers' own scan finds: for each set of required packages, the names in each module."""

    def defined_by(statement: ast.stmt) -> str:
        match statement:
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                return name
        return ""

    module = ast.parse((unpacked / "transformers/utils/import_utils.py").read_bytes())
    module.body = [statement for statement in module.body if _SCANNER.fullmatch(defined_by(statement))]
    scope: dict[str, Any] = {"os": os, "re": re, "lru_cache": functools.lru_cache}
    exec(compile(module, "import_utils.py", "exec"), scope)
    found = scope["define_import_structure"](str(unpacked / _MODELS))
    return [
        [sorted(needs), {module: sorted(names) for module, names in found[needs].items()}]
        for needs in sorted(found, key=sorted)
    ]


def packed(wheel: Path) -> Path:
    version = hashlib.sha256(Path(__file__).read_bytes() + wheel.read_bytes()).hexdigest()[:16]
    target = cache.folder("packed") / version / wheel.name
    if not target.exists():
        with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch)
            files, inner = slim.used_files(wheel), Path(scratch, "packed.zip")
            seldom_used = list(filter(_SELDOM_USED.fullmatch, files))
            slim.write(inner, {path.removeprefix(_MODELS): files.pop(path) for path in seldom_used})
            files[f"{_MODELS}packed.zip"] = inner.read_bytes()
            files[f"{_MODELS}names.json"] = json.dumps(
                _names_in_models(Path(scratch)), sort_keys=True
            ).encode()
        with cache.entry(target) as partial:
            slim.write(partial, files)
    return target
