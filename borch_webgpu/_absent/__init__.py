"""Serves the names of `table.py`. Each is a class that can be subclassed or tested for, and raises when called."""

import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from .table import FEATURES

_REASONS = {module: reason for reason, modules in FEATURES.items() for module in modules}


class _Absent:
    _message: str

    def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(cls._message)


def _no(*args: Any, **kwargs: Any) -> bool:
    return False


@functools.cache
def _entries(module: str) -> dict[str, str]:
    """The reason for each of the module's words in the table."""
    return {word: reason for reason, modules in FEATURES.items() for word in modules.get(module, "").split()}


def _class(module: str, name: str, reason: str) -> type:
    inner = {word.rpartition(".")[2] for word in _entries(module) if word.rpartition(".")[0] == name}
    members = {member: _class(module, f"{name}.{member}", reason) for member in inner}
    message = f"{module}.{name} is not available: {reason}"
    return type(name.rpartition(".")[2], (_Absent,), {"__module__": module, "_message": message, **members})


def absent(module: str, otherwise: Callable[[str], Any] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` that gives `module` its names in the table, and asks `otherwise` for the rest."""

    def get(name: str) -> Any:
        entries = _entries(module)
        if f"{name}?" in entries:
            return _no
        if name in entries:
            return vars(sys.modules[module]).setdefault(name, _class(module, name, entries[name]))
        if otherwise is not None:
            return otherwise(name)
        hint = f": {_REASONS[module]}" if module in _REASONS else ""
        raise AttributeError(f"module '{module}' has no attribute '{name}'{hint}")

    return get


class _Finder:
    """Makes the table's modules that have no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _REASONS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from .._submodules import load_on_use

        vars(module)["__getattr__"] = load_on_use(module.__name__)


def install() -> None:
    sys.meta_path.append(_Finder())
