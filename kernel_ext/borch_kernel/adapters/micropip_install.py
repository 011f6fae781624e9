"""micropip leaves the kernel's own packages alone, downloads as all else does, and knows Pyodide's distribution."""

import importlib.metadata
import logging
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import js
import pyodide_js
from micropip.package import PackageMetadata
from micropip.transaction import Transaction
from pyodide.ffi import to_js
from torch import _fetch
from torch._fetch.web import Unreachable

from .. import packages

_OURS = "/lib/borch.zip"
unanswered: list[Unreachable] = []
"""Why servers did not answer, which micropip does not pass on."""
extras_asked: set[tuple[str, str]] = set()
"""Each package and extra that a requirement has named."""


def is_fixed(name: str) -> bool:
    """The kernel is running on it, or it is compiled and has no other version for a browser."""
    archives = [path for path in sys.path if path.endswith(".zip")]
    compiled = "wasm32" in packages.on_site().get(name, {}).get("file_name", "")
    return compiled or any(True for _ in importlib.metadata.distributions(name=name, path=archives))


def _warn(name: str, version: str | None, wanted: object) -> None:
    print(f"WARNING: {name} is {version} in this browser, and stands in for {wanted}.")


def _installed(name: str) -> str | None:
    return next((one.version for one in importlib.metadata.distributions(name=name)), None)


def _register(name: str) -> None:
    """Tells Pyodide's loader of a package of the distribution, and of what that needs and is not here."""
    if name in packages.on_site():
        return
    entry = packages.distribution()["packages"][name]
    depends = [packages.normalise(other) for other in entry["depends"]]
    depends = [other for other in depends if other in packages.on_site() or not _installed(other)]
    entry = {**entry, "depends": depends, "file_name": packages.distribution()["url"] + entry["file_name"]}
    setattr(pyodide_js._api.lockfile_packages, name, to_js(entry, dict_converter=js.Object.fromEntries))
    for other in depends:
        _register(other)


def _prefer_tested(req: Any) -> None:
    tested = packages.distribution()["tested"].get(req.name)
    if tested is None or req.url:
        return
    if (installed := _installed(req.name)) and req.specifier.contains(installed, prereleases=True):
        return
    if not req.specifier.contains(tested):
        if req.name not in packages.distribution()["held"]:
            return
        _warn(req.name, tested, req)
    req.specifier = type(req.specifier)(f"=={tested}")


def needed(name: str, requirements: list[Any]) -> list[Any]:
    """Those of a package's requirements that it needs in a browser."""
    left_out = packages.distribution()["left_out"].get(name, ())
    return [one for one in requirements if packages.normalise(one.name) not in left_out]


class _Transaction(Transaction):
    def check_version_satisfied(self, req: Any, *, allow_reinstall: bool = False) -> tuple[bool, str]:
        if req.name in packages.distribution()["unneeded"]:
            return True, "not needed in a browser"
        extras_asked.update((req.name, packages.normalise(extra)) for extra in req.extras)
        _prefer_tested(req)
        version = _installed(req.name)
        if version and is_fixed(req.name):
            if req.url or not req.specifier.contains(version, prereleases=True):
                _warn(req.name, version, req)
            return True, version
        # What is installed under that name may be another wheel.
        if req.url and allow_reinstall and req.name not in self.locked:
            return False, ""
        return super().check_version_satisfied(req, allow_reinstall=allow_reinstall)

    async def add_wheel(self, wheel: Any, extras: set[str], *, specifier: str = "") -> None:
        name = packages.normalise(wheel.name)
        if is_fixed(name):
            _warn(name, _installed(name), wheel.filename)
            return
        # Only what is unpacked can be replaced.
        if name in packages.on_site():
            await packages.load([name])
        listed, brought = wheel.requires, packages.distribution()["brought"].get(name, [])
        wheel.requires = lambda extras: [*needed(name, listed(extras)), *brought]
        await super().add_wheel(wheel, extras, specifier=specifier)

    async def _add_requirement_from_pyodide_lock(self, req: Any) -> bool:
        """Takes a compiled package from the distribution: at its version, if the one asked for is nowhere."""
        entry = packages.distribution()["packages"].get(req.name)
        if entry is None or "wasm32" not in entry["file_name"]:
            return False
        if not req.specifier.contains(entry["version"], prereleases=True):
            try:
                await self._add_requirement_from_package_index(req)
                return True
            except ValueError:
                _warn(req.name, entry["version"], req)
        _register(req.name)
        self.locked[req.name] = PackageMetadata(name=req.name, version=entry["version"], source="pyodide")
        self.pyodide_packages.append(self.locked[req.name])
        return True


async def _get(url: str, options: dict[str, Any]) -> tuple[bytes, dict[str, str]]:
    try:
        response = await _fetch.fetch_async(url, headers=options.get("headers", {}).items())
    except Unreachable as error:
        unanswered.append(error)
        raise
    with response:
        if response.status >= 400:
            raise OSError(f"{url}: HTTP {response.status}")
        chunks = []
        while chunk := await response.next_chunk():
            chunks.append(chunk)
        return b"".join(chunks), response.headers


async def _fetch_wheel(url: str, options: dict[str, Any]) -> bytes:
    if url.startswith("emfs:"):
        return Path(url.removeprefix("emfs:")).read_bytes()
    return (await _get(url, options))[0]


async def _fetch_listing(url: str, options: dict[str, Any]) -> tuple[str, dict[str, str]]:
    content, headers = await _get(url, options)
    return content.decode(), headers


def adapt(micropip: ModuleType) -> None:
    layer = micropip._compat.compatibility_layer
    layer.fetch_bytes = staticmethod(_fetch_wheel)
    layer.fetch_string_and_headers = staticmethod(_fetch_listing)
    layer.loadPackage = staticmethod(lambda names: packages.load(list(names)))
    micropip.package_manager.Transaction = _Transaction
    # It takes a folder of licences for a missing file, and warns of it.
    logging.getLogger("micropip").setLevel(logging.ERROR)
    # A wheel of any name may hold a folder called torchvision.
    sys.path.remove(_OURS)
    sys.path.insert(next(i for i, path in enumerate(sys.path) if path.endswith("site-packages")), _OURS)
