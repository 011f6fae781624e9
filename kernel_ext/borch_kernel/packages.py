"""The site's packages: each loads when it is first imported, and counts as installed from the start."""

import contextlib
import functools
import importlib
import importlib.machinery
import json
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

import js
import pyodide_js
from pyodide.ffi import JsException, can_run_sync
from torch._core.bridge import wait


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@functools.cache
def on_site() -> dict[str, dict[str, Any]]:
    """The entries of the site's lock file."""
    return pyodide_js.lockfile.packages.to_py()


@functools.cache
def distribution() -> dict[str, Any]:
    """Pyodide's lock file, with the `url` of its wheels and the names that are `unneeded` here."""
    response = wait(js.fetch(f"{pyodide_js.lockfileBaseUrl}distribution.json"))
    return json.loads(wait(response.text()))


def is_loaded(package: str) -> bool:
    return any(normalise(name) == package for name in pyodide_js.loadedPackages.object_keys())


async def load(packages: list[str]) -> None:
    problems: list[str] = []
    for package in packages:
        await pyodide_js.loadPackage(
            package, messageCallback=lambda text: None, errorCallback=problems.append
        )
    importlib.invalidate_caches()
    if problems:
        from torch._site import allows_internet

        cause = "You may be offline" if allows_internet() else "This site was built with --no-internet"
        raise ImportError(f"{', '.join(packages)} could not be loaded ({problems[-1]}). {cause}.")


class _UnloadedSpec(ModuleSpec):
    """Libraries call `find_spec` only to learn what is installed. Asking for more than the name loads the package."""

    def __init__(self, name: str, package: str) -> None:
        self.name, self._package = name, package

    def __getattr__(self, attribute: str) -> Any:
        if "loader" not in vars(self):
            wait(load([self._package]))
            if (found := importlib.machinery.PathFinder.find_spec(self.name)) is None:
                raise ModuleNotFoundError(f"No module named {self.name!r}", name=self.name)
            vars(self).update(vars(found))
        return object.__getattribute__(self, attribute)


class _SiteFinder:
    """The last finder: it is asked only for what is not loaded yet."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = next((package for package, entry in on_site().items() if name in entry["imports"]), None)
        return _UnloadedSpec(name, package) if package and not is_loaded(package) and can_run_sync() else None

    def find_distributions(self, context: Any) -> Iterator[Any]:
        from .unloaded import Unloaded

        wanted = [normalise(context.name)] if context.name else list(on_site())
        if context.path == sys.path:
            yield from (
                Unloaded(name)
                for name in wanted
                if "metadata" in on_site().get(name, ()) and not is_loaded(name)
            )


def _provider_of(module: str) -> str:
    """A package may have another name, as sklearn's has. Offline, the module's own is the best guess."""
    with contextlib.suppress(JsException, ValueError):
        for package, entry in distribution()["packages"].items() if can_run_sync() else ():
            if module in entry["imports"]:
                return package
    return module


def advice_for(name: str) -> str:
    from torch._site import allows_internet

    if name == "google":
        return "google.colab exists only in Colab. Here, drag files into the file browser."
    package = _provider_of(name)
    own_way = f"If it is a package, `%pip install {package}` may fetch it. " if allows_internet() else ""
    flag = f"Whoever builds the site can add it: borch-notebook build --with {package}"
    return f"This site does not carry it. {own_way}{flag}"


def pip_command(arguments: list[str]) -> int:
    from . import pip

    return pip.main(arguments)


def install() -> None:
    sys.meta_path.append(_SiteFinder())
