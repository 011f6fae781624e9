"""`__torch_function__`: how a subclass of `Tensor`, or any other class, takes over the ops that it is given to."""

import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import bridge
from .handles import Handle

plain_classes: set[type] = set()
"""Those whose instances go straight to the runtime: `Tensor`, and subclasses that opt out as `Parameter` does."""

_subclasses_are_asked = contextvars.ContextVar("subclasses_are_asked", default=True)


def mark_plain(cls: type) -> None:
    plain_classes.add(cls)
    bridge.introduce_plain_class(cls)


mark_plain(Handle)


class DisableTorchFunctionSubclass:
    """In this block, ops treat instances of subclasses as plain tensors."""

    def __enter__(self) -> None:
        self._token = _subclasses_are_asked.set(False)

    def __exit__(self, *exception: object) -> None:
        _subclasses_are_asked.reset(self._token)


def disabled_torch_function(
    func: Callable[..., Any], types: Any, args: Iterable[Any] = (), kwargs: dict[str, Any] | None = None
) -> Any:
    """As a subclass's `__torch_function__`, makes ops return plain tensors."""
    with DisableTorchFunctionSubclass():
        return func(*args, **(kwargs or {}))


def _overriding(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        kind = type(value)
        if isinstance(value, (tuple, list)) and not hasattr(kind, "__torch_function__"):
            yield from _overriding(value)
        elif kind not in plain_classes and hasattr(kind, "__torch_function__"):
            yield value


def overriders_among(values: Iterable[Any]) -> list[Any]:
    """One value of each class that wants to be asked: from left to right, but a subclass before its base."""
    found: list[Any] = []
    for value in _overriding(values) if _subclasses_are_asked.get() else ():
        if all(type(known) is not type(value) for known in found):
            bases = (place for place, known in enumerate(found) if isinstance(value, type(known)))
            found.insert(next(bases, len(found)), value)
    return found


def ask(overriders: list[Any], function: Any, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
    """The answer of the first that does not decline."""
    types = tuple(map(type, overriders))
    for value in overriders:
        answer = value.__torch_function__(function, types, args, *([keywords] if keywords else []))
        if answer is not NotImplemented:
            return answer
    raise TypeError(
        f"Multiple dispatch failed for '{function.__module__}.{function.__name__}'; all __torch_function__ "
        f"handlers returned NotImplemented: {', '.join(kind.__name__ for kind in types)}"
    )


def overridable(method: Any) -> Any:
    """Lets subclasses take over a method that is written in Python, as they can one that is forwarded."""

    @functools.wraps(method)
    def asking(self: Any, *args: Any, **keywords: Any) -> Any:
        if type(self) not in plain_classes and (overriders := overriders_among((self, *args))):
            return ask(overriders, asking, (self, *args), keywords)
        return method(self, *args, **keywords)

    return asking
