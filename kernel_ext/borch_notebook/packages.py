"""Copies more Python packages into a site, with all that they depend on."""

import hashlib
import importlib.metadata
import json
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .errors import UsageError

Entry = dict[str, Any]

PYODIDE_DIST = "https://cdn.jsdelivr.net/pyodide/v314.0.8/full/"
GROUPS = {"science": ["matplotlib", "pandas", "scikit-learn", "pillow", "scipy"]}
OURS = {"torch", "torchvision", "safetensors"}
# The kernel runs without these, although the stock lock lists them for IPython.
UNNEEDED = {"jedi", "parso"}
PLATFORM = ["--only-binary=:all:", "--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"]
MARKERS = {
    "python_version": "3.14",
    "python_full_version": "3.14.2",
    "sys_platform": "emscripten",
    "platform_system": "Emscripten",
    "platform_machine": "wasm32",
    "os_name": "posix",
}


def _distributions(archive: Path) -> list[importlib.metadata.Distribution]:
    return list(importlib.metadata.distributions(path=[str(archive)]))


def _modules_in(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0].removesuffix(".py") for name in archive.namelist()}
    return sorted(top for top in tops if top.isidentifier())


class _Resolver:
    def __init__(self, kernel: Path, stock_lock: Path, dist: str) -> None:
        self.folder, self.dist = kernel / "pyodide", dist
        self.stock: dict[str, Entry] = json.loads(stock_lock.read_text(encoding="utf-8"))["packages"]
        self.built_in = (
            OURS | UNNEEDED | {canonicalize_name(one.name) for one in _distributions(kernel / "ipython.zip")}
        )
        self.added: dict[str, Entry] = {}
        self.uses_dist = False

    def need(self, requirement: Requirement) -> None:
        name = canonicalize_name(requirement.name)
        if name in self.built_in or name in self.added or name == "numpy":
            return
        stock = self.stock.get(name)
        if stock and requirement.specifier.contains(stock["version"], prereleases=True):
            self.from_dist(name)
        else:
            self.from_pypi(name, requirement)

    def from_dist(self, name: str) -> None:
        entry = self.stock[name]
        depends = [str(canonicalize_name(other)) for other in entry["depends"]]
        self.added[name] = {**entry, "depends": [other for other in depends if other not in self.built_in]}
        self.uses_dist = True
        content = self.read_dist(entry["file_name"])
        if hashlib.sha256(content).hexdigest() != entry["sha256"]:
            raise UsageError(
                f"{entry['file_name']} from {self.dist} does not match the hash in Pyodide's lock file."
            )
        (self.folder / entry["file_name"]).write_bytes(content)
        for other in depends:
            self.need(Requirement(other))

    def read_dist(self, file_name: str) -> bytes:
        try:
            if not self.dist.startswith(("http://", "https://")):
                return (Path(self.dist).expanduser() / file_name).read_bytes()
            with urllib.request.urlopen(f"{self.dist.rstrip('/')}/{file_name}", timeout=60) as response:
                return response.read()
        except OSError as error:
            raise UsageError(
                f"{file_name} could not be fetched from {self.dist}: {error}. "
                "Name a folder or a mirror of Pyodide's distribution with --pyodide-dist."
            ) from None

    def from_pypi(self, name: str, requirement: Requirement) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            command = [
                sys.executable,
                "-m",
                "pip",
                "download",
                "--quiet",
                "--no-deps",
                *PLATFORM,
                "--dest",
                scratch,
            ]
            done = subprocess.run(
                [*command, f"{name}{requirement.specifier}"], capture_output=True, text=True
            )
            if done.returncode != 0:
                raise UsageError(
                    f"{requirement} is not in Pyodide's distribution, and pip found no wheel of it that runs in "
                    f"a browser:\n{done.stderr.strip().splitlines()[-1]}"
                )
            [downloaded] = Path(scratch).iterdir()
            wheel = self.folder / downloaded.name
            wheel.write_bytes(downloaded.read_bytes())
        [distribution] = _distributions(wheel)
        environments = [{**MARKERS, "extra": extra} for extra in requirement.extras or [""]]
        needs = [Requirement(line) for line in distribution.requires or []]
        needs = [one for one in needs if not one.marker or any(map(one.marker.evaluate, environments))]
        self.added[name] = {
            "name": name,
            "version": distribution.version,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "imports": _modules_in(wheel),
            "depends": sorted({str(canonicalize_name(one.name)) for one in needs} - self.built_in),
            "install_dir": "site",
            "package_type": "package",
            "unvendored_tests": False,
        }
        for one in needs:
            self.need(one)


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"--with {text}: that is neither a data set nor the name of a package.") from None


def add(wanted: Sequence[str], kernel: Path, stock_lock: Path, dist: str | None) -> None:
    """A package of Pyodide's distribution comes from there, and any other from PyPI."""
    resolver = _Resolver(kernel, stock_lock, dist or PYODIDE_DIST)
    for requirement in [_parse(text) for item in wanted for text in GROUPS.get(item, [item])]:
        resolver.need(requirement)
    lock_file = resolver.folder / "pyodide-lock.json"
    lock = json.loads(lock_file.read_text(encoding="utf-8"))
    if resolver.uses_dist:
        # Compiled packages there are built against that distribution's own NumPy.
        (resolver.folder / lock["packages"]["numpy"]["file_name"]).unlink()
        resolver.from_dist("numpy")
    lock["packages"].update(resolver.added)
    lock_file.write_text(json.dumps(lock), encoding="utf-8")
