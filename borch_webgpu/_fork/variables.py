"""The globals, closure cells and class attributes that the user's code names.

They belong to no object that could be copied, so each process puts its own values there while it runs.
"""

import contextlib
import dis
import enum
import functools
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

UNSET = object()
_LIBRARIES = {*sys.stdlib_module_names, "torch", "torchvision", "safetensors"}


class Variable:
    """`name` in a module's dictionary or in a class, or the contents of a cell."""

    def __init__(self, home: Any, name: str = "cell_contents") -> None:
        self._home, self._name = home, name

    def __hash__(self) -> int:
        return hash((id(self._home), self._name))

    def __eq__(self, other: Any) -> bool:
        return self._home is other._home and self._name == other._name

    def get(self) -> Any:
        if isinstance(self._home, CellType):
            with contextlib.suppress(ValueError):
                return self._home.cell_contents
            return UNSET
        return (self._home if isinstance(self._home, dict) else vars(self._home)).get(self._name, UNSET)

    def exchange(self, value: Any) -> Any:
        """Sets the variable, and returns what it held."""
        old = self.get()
        if value is old:
            return old
        if not isinstance(self._home, dict):
            delattr(self._home, self._name) if value is UNSET else setattr(self._home, self._name, value)
        elif value is UNSET:
            del self._home[self._name]
        else:
            self._home[self._name] = value
        return old


def is_users(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = module != "__main__" and ("site-packages" in file or ".zip/" in file)
    return not is_installed and (module or "").partition(".")[0] not in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> frozenset[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL")}
    return frozenset(own).union(
        *(_global_names(inner) for inner in code.co_consts if type(inner) is CodeType)
    )


def _functions_in(member: Any) -> list[FunctionType]:
    inner = (getattr(member, name, None) for name in ("__func__", "__wrapped__", "fget", "func"))
    return [found for found in (member, *inner) if type(found) is FunctionType]


def named_by(code: type | FunctionType) -> Iterator[Variable | FunctionType]:
    """The variables of a class or a function, and the methods that may name more."""
    if isinstance(code, FunctionType):
        if is_users(code.__globals__.get("__name__")):
            yield from (Variable(code.__globals__, name) for name in _global_names(code.__code__))
            yield from map(Variable, code.__closure__ or ())
        elif hasattr(code, "__wrapped__"):
            yield from _functions_in(code.__wrapped__)
        return
    for owner in code.__mro__:
        if is_users(owner.__module__) and not issubclass(owner, enum.Enum):
            for name, member in list(vars(owner).items()):
                if hasattr(type(member), "__get__"):
                    yield from _functions_in(member)
                elif not name.startswith(("__", "_abc_")):
                    yield Variable(owner, name)
