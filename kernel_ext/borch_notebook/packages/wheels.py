"""Reads wheels, and puts them on a site: slimmed, with bytecode, and listed in its lock file."""

import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .. import cache
from ..errors import UsageError, note
from . import runtime, slim

# Large and seldom used, so they load at their own import and not with what depends on them.
_LOADED_ALONE = {"fonttools", "tzdata"}
_FIELDS = ("Metadata-Version", "Name", "Version", "Summary", "Provides-Extra", "Requires-Dist")
_MOST_NODES = 4


def metadata_of(wheel: Path) -> importlib.metadata.Distribution:
    return next(iter(importlib.metadata.distributions(path=[str(wheel)])))


def requirements_of(wheel: Path, extras: Collection[str] = ()) -> list[Requirement]:
    environments = [{**runtime.MARKERS, "extra": extra} for extra in ("", *extras)]
    listed = map(Requirement, metadata_of(wheel).requires or [])
    return [one for one in listed if not one.marker or any(map(one.marker.evaluate, environments))]


def modules_in(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as members:
        code = [name for name in members.namelist() if name.endswith((".py", ".so"))]
    tops = {name.partition("/")[0] if "/" in name else name.partition(".")[0] for name in code}
    return sorted(top for top in tops if top.isidentifier())


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _slim_in_pyodide(node: str, wheels: list[Path], folder: Path) -> None:
    by_size = sorted(wheels, key=lambda wheel: -wheel.stat().st_size)
    count = min(os.cpu_count() or 1, _MOST_NODES, len(wheels))

    def work(share: int) -> None:
        command = [node, runtime.RUNNER, pyodide, slim.__file__, *(one.name for one in by_size[share::count])]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)  # type: ignore[arg-type]
        if done.returncode != 0:
            raise UsageError(
                f"Node.js, which must be 20 or later, could not make bytecode:\n{done.stderr[-2000:]}"
            )

    with runtime.unpacked() as pyodide, ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))


def _slimmed(wheels: list[Path]) -> dict[Path, Path]:
    """Each wheel's slim copy in the cache."""
    node = shutil.which("node")
    shelf = cache.folder("slim") / f"{_digest(Path(slim.__file__))[:16]}{'' if node else '-no-bytecode'}"
    targets = {wheel: shelf / _digest(wheel)[:16] / wheel.name for wheel in wheels}
    if missing := [wheel for wheel in wheels if not targets[wheel].exists()]:
        with tempfile.TemporaryDirectory() as scratch:
            copies = [Path(shutil.copyfile(wheel, Path(scratch, wheel.name))) for wheel in missing]
            if node:
                note(f"Making bytecode for {', '.join(wheel.name.partition('-')[0] for wheel in missing)}")
                _slim_in_pyodide(node, copies, Path(scratch))
            else:
                note("Node.js was not found, so the added packages have no bytecode and import more slowly.")
                for copy in copies:
                    slim.slim(copy)
            for wheel, copy in zip(missing, copies, strict=True):
                with cache.entry(targets[wheel]) as partial:
                    shutil.copyfile(copy, partial)
    return targets


def _entry(name: str, wheel: Path) -> runtime.Entry:
    found = metadata_of(wheel)
    fields = "".join(f"{key}: {value}\n" for key in _FIELDS for value in found.metadata.get_all(key) or [])
    modules = modules_in(wheel)
    return {
        "name": name,
        "version": found.version,
        "file_name": wheel.name,
        "sha256": _digest(wheel),
        "imports": modules,
        "install_dir": "site",
        "package_type": "package",
        "unvendored_tests": False,
        # With this, `importlib.metadata` answers for a package that has not been loaded.
        "metadata": {
            "METADATA": fields,
            "top_level.txt": "\n".join(modules),
            "entry_points.txt": found.read_text("entry_points.txt"),
        },
    }


def install(packages: dict[str, tuple[Path, list[str]]], folder: Path) -> None:
    """Adds to the lock in `folder` each package, given by its file and the names of what it depends on."""
    lock = runtime.read_lock(folder / "pyodide-lock.json")
    entries = lock["packages"]
    slimmed = _slimmed([file for file, _ in packages.values() if file.suffix == ".whl"])
    for name, (file, depends) in packages.items():
        if name in entries:
            (folder / entries[name]["file_name"]).unlink()
        shutil.copyfile(slimmed.get(file, file), folder / file.name)
        # What is no wheel is one of the distribution's shared libraries.
        entry = _entry(name, folder / file.name) if file in slimmed else runtime.stock()[name]
        loaded_too = {canonicalize_name(other) for other in depends} & {*entries, *packages} - _LOADED_ALONE
        entries[name] = {**entry, "depends": sorted(loaded_too)}
    (folder / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")
