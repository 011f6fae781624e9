"""Compiles wheels for Pyodide from their makers' sources, with plain clang and wasm-ld."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock, Timeout

from ... import cache
from ...errors import note
from . import libraries, recipes, toolchain
from .recipes import RECIPES


def _shelf(name: str) -> Path:
    """A change to any recipe or pin makes new wheels."""
    parts = sorted(path for path in Path(__file__).parent.iterdir() if path.is_file())
    return (
        cache.folder("compiled")
        / hashlib.sha256(b"".join(map(Path.read_bytes, parts))).hexdigest()[:16]
        / name
    )


def _kept(name: str) -> Path | None:
    return next(_shelf(name).glob("*.whl"), None)


def _compile(names: Sequence[str]) -> None:
    note(f"Compiling {', '.join(names)} from source. It takes minutes, and is kept in {cache.folder('')}")
    with tempfile.TemporaryDirectory(prefix="borch-") as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        tools = toolchain.prepare(Path(scratch).resolve())
        needed = list(dict.fromkeys(library for name in names for library in RECIPES[name].libraries))
        sources = libraries.unpack(needed, tools)
        list(pool.map(lambda library: libraries.build(library, sources[library], tools), needed))

        def make(name: str) -> None:
            wheel = recipes.build(name, tools, sources)
            with cache.entry(_shelf(name) / wheel.name) as partial:
                shutil.copyfile(wheel, partial)

        list(pool.map(make, names))


def wheels(names: Sequence[str]) -> dict[str, Path]:
    if not all(map(_kept, names)):
        lock = FileLock(cache.folder("compiled") / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            note("Waiting for another build, which is compiling")
            lock.acquire()
        try:
            if missing := [name for name in names if not _kept(name)]:
                _compile(missing)
        finally:
            lock.release()
    return {name: wheel for name in names if (wheel := _kept(name))}
