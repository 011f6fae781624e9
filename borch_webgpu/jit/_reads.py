"""The places where a value leaves a tensor for Python. A trace cannot follow it there, and keeps it as it was."""

import contextlib
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .._core.calls import _PACKAGE
from .._core.types import Size
from .._tensor import Tensor

Listener = Callable[[str, Any], Any]
"""Is told what the user's code has converted a tensor to, and the value. Returns the value to use."""

listeners: list[Listener] = []
_CONVERSIONS = {
    "item": "a Python number",
    "tolist": "a Python list",
    "numpy": "a NumPy array",
    "__array__": "a NumPy array",
    "__bool__": "a Python boolean",
    "__int__": "a Python integer",
    "__index__": "a Python index",
    "__float__": "a Python float",
    "__len__": "its length",
}
_ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod")


def _is_called_by_user() -> bool:
    return bool(listeners) and not sys._getframe(2).f_code.co_filename.startswith(_PACKAGE)


def _reporting(convert: Callable[..., Any], what: str) -> Callable[..., Any]:
    def report(*args: Any, **keywords: Any) -> Any:
        value = convert(*args, **keywords)
        return listeners[-1](what, value) if _is_called_by_user() else value

    return report


class _Extent(int):
    """A size, which in PyTorch's trace is a tensor: it follows the input until it is converted."""

    __int__ = _reporting(int.__int__, "a Python integer")
    __float__ = _reporting(int.__float__, "a Python float")


def _keeping_extents(name: str) -> None:
    def calculate(left: Any, right: Any) -> Any:
        if not (isinstance(left, int) and isinstance(right, int)):
            return NotImplemented
        return _Extent(getattr(operator, name)(int.__int__(left), int.__int__(right)))

    setattr(_Extent, f"__{name}__", calculate)
    setattr(_Extent, f"__r{name}__", lambda self, other: calculate(other, self))


for _name in _ARITHMETIC:
    _keeping_extents(_name)


def _giving_extents(measure: Callable[..., Any]) -> Callable[..., Any]:
    def sizes(*args: Any, **keywords: Any) -> Any:
        found = measure(*args, **keywords)
        if not _is_called_by_user():
            return found
        return Size(map(_Extent, found)) if isinstance(found, Size) else _Extent(found)

    return sizes


@functools.cache
def _members() -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of `Tensor` as they are, and as they are while a trace runs."""
    plain = {name: getattr(Tensor, name) for name in (*_CONVERSIONS, "size", "numel", "shape")}
    return plain, {
        **{name: _reporting(plain[name], what) for name, what in _CONVERSIONS.items()},
        **{name: _giving_extents(plain[name]) for name in ("size", "numel")},
        "shape": property(_giving_extents(plain["shape"].fget)),
    }


def _install() -> None:
    for name, member in _members()[bool(listeners)].items():
        setattr(Tensor, name, member)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    listeners.append(listener)
    try:
        _install()
        yield
    finally:
        listeners.pop()
        _install()
