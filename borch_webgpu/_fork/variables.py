"""The globals, closure cells, default arguments and class attributes that the user's code names.

They belong to no object that could be copied, so each process puts its own values there while it runs.
"""

import contextlib
import dis
import enum
import functools
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

UNSET = object()
_LIBRARIES = {*sys.stdlib_module_names, "torch", "torchvision", "safetensors", "tokenizers", "tiktoken"}
_DEFAULTS = ("__defaults__", "__kwdefaults__")


class Variable:
    """`name` in a dictionary, a class or a function, or the contents of a cell."""

    def __init__(self, home: Any, name: str = "cell_contents") -> None:
        self._home, self._name = home, name

    def __hash__(self) -> int:
        return hash((id(self._home), self._name))

    def __eq__(self, other: Any) -> bool:
        return self._home is other._home and self._name == other._name

    def get(self) -> Any:
        if isinstance(self._home, (CellType, FunctionType)):
            with contextlib.suppress(ValueError):
                return getattr(self._home, self._name)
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


def is_memoized(value: Any) -> bool:
    """Whether it is a function of the user's under `lru_cache`."""
    return type(value) is functools._lru_cache_wrapper and is_users(value.__module__)


@functools.lru_cache(maxsize=1024)
def _names(code: CodeType, kind: str) -> frozenset[str]:
    """Those that `code` uses as a `kind`, which is "GLOBAL" or "ATTR"."""
    own = {step.argval for step in dis.get_instructions(code) if step.opname.endswith(f"_{kind}")}
    return frozenset(own).union(*(_names(inner, kind) for inner in code.co_consts if type(inner) is CodeType))


def _variables_of(function: FunctionType) -> Iterator[Variable]:
    for name in _names(function.__code__, "GLOBAL"):
        yield Variable(function.__globals__, name)
        module = function.__globals__.get(name)
        if type(module) is ModuleType and is_users(module.__name__):
            members = vars(module).keys() & _names(function.__code__, "ATTR")
            yield from (Variable(vars(module), member) for member in members)
    yield from map(Variable, function.__closure__ or ())
    yield from (Variable(vars(function), name) for name in list(vars(function)))
    yield from (Variable(function, name) for name in _DEFAULTS if getattr(function, name))


def _functions_in(member: Any) -> list[FunctionType]:
    inner = (getattr(member, name, None) for name in ("__func__", "__wrapped__", "fget", "func"))
    return [found for found in (member, *inner) if type(found) is FunctionType]


def named_by(code: type | FunctionType) -> Iterator[Variable | FunctionType]:
    """The variables of a class or a function, and the methods that may name more."""
    if isinstance(code, FunctionType):
        if is_users(code.__globals__.get("__name__")):
            yield from _variables_of(code)
        elif hasattr(code, "__wrapped__"):
            yield from _functions_in(code.__wrapped__)
        return
    for owner in code.__mro__:
        if is_users(owner.__module__) and not issubclass(owner, enum.Enum):
            for name, member in list(vars(owner).items()):
                if is_memoized(member):
                    yield Variable(owner, name)
                elif hasattr(type(member), "__get__"):
                    yield from _functions_in(member)
                elif not name.startswith(("__", "_abc_")):
                    yield Variable(owner, name)
