"""Packages come from the site, when they are first imported. `pip` can only confirm what is there."""

import functools
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import re
import shlex
import sys
from importlib.machinery import ModuleSpec
from typing import Any

import pyodide_js
from pyodide.ffi import can_run_sync
from torch._core.bridge import wait

# What people import, where the package has another name.
DISTRIBUTIONS = {
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "cv2": "opencv-python",
    "yaml": "pyyaml",
    "mpl_toolkits": "matplotlib",
}
OPTIONS_WITH_VALUE = {"-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-c", "--constraint"}


def _normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@functools.cache
def _on_site() -> dict[str, list[str]]:
    """Each package that can be loaded, with the modules that it provides."""
    return {name: entry["imports"] for name, entry in pyodide_js.lockfile.packages.to_py().items()}


def _load(package: str) -> None:
    problems: list[str] = []
    wait(pyodide_js.loadPackage(package, messageCallback=lambda message: None, errorCallback=problems.append))
    if problems:
        raise ImportError(f"{package} could not be loaded from the site: {' '.join(problems)}")
    importlib.invalidate_caches()


class _SiteFinder:
    """The last finder: it is asked only for what is not loaded yet."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = next((package for package, modules in _on_site().items() if name in modules), None)
        if package is None or not can_run_sync():
            return None
        _load(package)
        return importlib.machinery.PathFinder.find_spec(name)


def advice_for(name: str) -> str:
    package = DISTRIBUTIONS.get(name, name)
    return f"This site does not carry it. Whoever builds the site can add it: borch-notebook build --with {package}"


def _requirements(words: list[str]) -> list[str]:
    found: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word in ("-r", "--requirement"):
            with open(next(remaining), encoding="utf-8-sig") as file:
                found += _requirements(shlex.split(file.read(), comments=True))
        elif word in OPTIONS_WITH_VALUE:
            next(remaining, None)
        elif word in (">", "|", "&>", "2>", "&&"):
            break
        elif name := re.match(r"[A-Za-z][\w.-]*", word):
            found.append(name[0])
    return found


def _is_available(name: str) -> bool:
    if _normalise(name) in _on_site():
        _load(_normalise(name))
        return True
    installed = {_normalise(distribution.name) for distribution in importlib.metadata.distributions()}
    return _normalise(name) in installed or (
        "." not in name and importlib.util.find_spec(name.replace("-", "_")) is not None
    )


def pip(line: str) -> None:
    """`pip install` and `pip list`, for the packages that this site carries. Versions are the site's."""
    command, *words = [
        word for word in shlex.split(line, comments=True) if word not in ("-q", "--quiet")
    ] or [""]
    if command in ("list", "freeze"):
        names = {
            *_on_site(),
            *(_normalise(distribution.name) for distribution in importlib.metadata.distributions()),
        }
        print(*sorted(names), sep="\n")
    elif command != "install":
        print("ERROR: only `pip install` and `pip list` work in a browser tab.", file=sys.stderr)
    else:
        for name in _requirements(words):
            if _is_available(name):
                print(f"Requirement already satisfied: {name} (the version that this site carries)")
            else:
                print(f"ERROR: {name} cannot be installed. {advice_for(name)}", file=sys.stderr)


def install() -> None:
    sys.meta_path.append(_SiteFinder())
