"""The Pyodide that every site carries, as the builder uses it."""

import contextlib
import functools
import gzip
import json
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from packaging.tags import Tag, compatible_tags, cpython_tags

from ..errors import UsageError

Entry = dict[str, Any]
"""A package in a lock file."""

ASSETS = Path(__file__).parents[1] / "assets"
RUNNER = Path(__file__).with_name("in_pyodide.mjs")
PLATFORM = "pyemscripten_2026_0_wasm32"
MARKERS = {
    "python_version": "3.14",
    "python_full_version": "3.14.2",
    "implementation_name": "cpython",
    "platform_python_implementation": "CPython",
    "sys_platform": "emscripten",
    "platform_system": "Emscripten",
    "platform_machine": "wasm32",
    "os_name": "posix",
}


def require_assets() -> None:
    if not (ASSETS / "borch/borch.zip").exists():
        raise UsageError("This copy of borch-notebook has no built assets. In a checkout, run `make assets`.")


def can_run(tags: Collection[Tag]) -> bool:
    """`tags` are those in a wheel's name."""
    python = tuple(map(int, MARKERS["python_version"].split(".")))
    abi = f"cp{python[0]}{python[1]}"
    supported = {*cpython_tags(python, [abi], [PLATFORM]), *compatible_tags(python, abi, [PLATFORM])}
    return not supported.isdisjoint(tags)


def read_lock(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text(encoding="utf-8"))


@functools.cache
def stock() -> dict[str, Entry]:
    """The packages of Pyodide's own distribution."""
    packages = read_lock(ASSETS / "borch/pyodide/distribution.json")["packages"]
    return {name: entry for name, entry in packages.items() if not name.endswith("-tests")}


@contextlib.contextmanager
def unpacked() -> Iterator[Path]:
    """A folder that Node can start Pyodide from."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(
            ASSETS / "borch/pyodide", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.whl")
        )
        (folder / "pyodide.asm.wasm").write_bytes(
            gzip.decompress((folder / "pyodide.asm.wasm.gzip").read_bytes())
        )
        yield folder
