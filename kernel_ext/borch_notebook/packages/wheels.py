"""Reads wheels, and puts them on a site: slimmed, with bytecode, and listed in its lock file."""

import hashlib
import importlib.metadata
import io
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .. import cache
from ..errors import note
from . import runtime, slim

# Large and seldom used, so they load at their own import and not with what depends on them.
_LOADED_ALONE = {"fonttools", "fsspec", "pytorch-lightning", "tzdata"}
_FIELDS = ("Metadata-Version", "Name", "Version", "Summary", "Provides-Extra", "Requires-Dist")
_MOST_NODES = 4


def packages_in(archive: Path) -> list[importlib.metadata.Distribution]:
    """Read from memory: `distributions` would leave the archive open, and Windows could then never remove it."""
    members = zipfile.Path(io.BytesIO(archive.read_bytes()))
    described = (one for one in members.iterdir() if one.name.endswith(".dist-info"))
    return [importlib.metadata.PathDistribution(one) for one in described]


def metadata_of(wheel: Path) -> importlib.metadata.Distribution:
    return packages_in(wheel)[0]


def applies(requirement: Requirement, extra: str = "") -> bool:
    """Whether its marker holds in a browser. One that cannot be evaluated does not."""
    try:
        return not requirement.marker or requirement.marker.evaluate({**runtime.MARKERS, "extra": extra})
    except (ValueError, KeyError):
        return False


def requirements_of(wheel: Path) -> list[Requirement]:
    return list(filter(applies, map(Requirement, metadata_of(wheel).requires or [])))


def added_by(extra: str, package: importlib.metadata.Distribution) -> list[Requirement]:
    listed = map(Requirement, package.requires or [])
    return [one for one in listed if applies(one, extra) and not applies(one)]


def modules_in(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as members:
        code = [name for name in members.namelist() if name.endswith((".py", ".so"))]
    tops = {name.partition("/")[0] if "/" in name else name.partition(".")[0] for name in code}
    return sorted(top for top in tops if top.isidentifier())


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


class _NoBytecode(Exception):
    pass


def _slim_in_pyodide(wheels: list[Path]) -> None:
    if (node := shutil.which("node")) is None:
        raise _NoBytecode("Node.js was not found")
    note(f"Making bytecode for {', '.join(wheel.name.partition('-')[0] for wheel in wheels)}")
    by_size = sorted(wheels, key=lambda wheel: -wheel.stat().st_size)
    count = min(os.cpu_count() or 1, _MOST_NODES, len(wheels))

    def work(share: int) -> None:
        command = [node, runtime.RUNNER, pyodide, slim.__file__, *(one.name for one in by_size[share::count])]
        try:
            subprocess.run(
                list(map(str, command)),
                cwd=wheels[0].parent,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=True,
            )
        except (OSError, subprocess.CalledProcessError) as error:
            note(getattr(error, "stderr", str(error))[-500:])
            raise _NoBytecode("Node.js, which must be 20.19 or later, failed") from None

    with runtime.unpacked() as pyodide, ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))


def _slim_here(wheels: list[Path]) -> None:
    for wheel in wheels:
        slim.slim(wheel)


def _shelved(wheels: list[Path], kind: str, rewrite: Callable[[list[Path]], None]) -> dict[Path, Path]:
    shelf = cache.folder("slim") / f"{_digest(Path(slim.__file__))[:16]}{kind}"
    targets = {wheel: shelf / _digest(wheel)[:16] / wheel.name for wheel in wheels}
    if missing := [wheel for wheel in wheels if not targets[wheel].exists()]:
        with tempfile.TemporaryDirectory() as scratch:
            copies = [Path(shutil.copyfile(wheel, Path(scratch, wheel.name))) for wheel in missing]
            rewrite(copies)
            for wheel, copy in zip(missing, copies, strict=True):
                with cache.entry(targets[wheel]) as partial:
                    shutil.copyfile(copy, partial)
    return targets


def _slimmed(wheels: list[Path]) -> dict[Path, Path]:
    """Each wheel's slim copy in the cache."""
    try:
        return _shelved(wheels, "", _slim_in_pyodide)
    except _NoBytecode as reason:
        note(f"{reason}, so the added packages have no bytecode and import more slowly.")
        return _shelved(wheels, "-no-bytecode", _slim_here)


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
