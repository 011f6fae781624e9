"""`__torch_function__`: how a class takes over the ops that it is given to, and a mode all ops in its block."""

import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar, cast

from . import bridge
from .handles import Handle

Wrapped = TypeVar("Wrapped", bound=Callable[..., Any])

plain_classes: set[type] = set()
"""Those whose instances go straight to the runtime: `Tensor`, and subclasses that opt out as `Parameter` does."""

_subclasses_are_asked = contextvars.ContextVar("subclasses_are_asked", default=True)
_modes = contextvars.ContextVar[tuple[Any, ...]]("modes", default=())

open_modes: list[Any] = []
"""Those of every task. While there are none, no call looks for its own task's."""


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


class DisableTorchFunction(DisableTorchFunctionSubclass):
    """In this block, modes hear of no op either."""

    def __enter__(self) -> None:
        super().__enter__()
        self._modes_token = _modes.set(())

    def __exit__(self, *exception: object) -> None:
        _modes.reset(self._modes_token)
        super().__exit__()


class TorchFunctionMode:
    """In this block, ops go to `__torch_function__`. Those that it calls go to the mode around this one."""

    __module__ = "torch.overrides"

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError

    def __enter__(self) -> Self:
        _modes.set((*_modes.get(), self))
        open_modes.append(None)
        bridge.ask_about_every_call(True)
        return self

    def __exit__(self, *exception: object) -> None:
        _modes.set(_modes.get()[:-1])
        open_modes.pop()
        bridge.ask_about_every_call(bool(open_modes))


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
    """The innermost mode, then one value of each class that asks: from left to right, a subclass before its base."""
    found: list[Any] = []
    for value in _overriding(values) if _subclasses_are_asked.get() else ():
        if all(type(known) is not type(value) for known in found):
            bases = (place for place, known in enumerate(found) if isinstance(value, type(known)))
            found.insert(next(bases, len(found)), value)
    return [*_modes.get()[-1:], *found]


def ask(overriders: list[Any], function: Any, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
    """The answer of the first that does not decline."""
    types = tuple(type(value) for value in overriders if not isinstance(value, TorchFunctionMode))
    for value in overriders:
        token = _modes.set(_modes.get()[: -1 if isinstance(value, TorchFunctionMode) else None])
        try:
            answer = value.__torch_function__(function, types, args, *([keywords] if keywords else []))
        finally:
            _modes.reset(token)
        if answer is not NotImplemented:
            return answer
    raise TypeError(
        f"Multiple dispatch failed for '{function.__module__}.{function.__name__}'; all __torch_function__ "
        f"handlers returned NotImplemented: {', '.join(type(value).__name__ for value in overriders)}"
    )


def overridable(method: Wrapped) -> Wrapped:
    """Lets subclasses take over a method that is written in Python, as they can one that is forwarded."""

    @functools.wraps(method)
    def asking(self: Any, *args: Any, **keywords: Any) -> Any:
        if (open_modes or type(self) not in plain_classes) and (
            overriders := overriders_among((self, *args))
        ):
            return ask(overriders, asking, (self, *args), keywords)
        return method(self, *args, **keywords)

    return cast(Wrapped, asking)


def heard_by_modes(function: Wrapped) -> Wrapped:
    """Makes a function that is written in Python one call to a mode, which does not hear of its parts."""

    @functools.wraps(function)
    def asking(*args: Any, **keywords: Any) -> Any:
        if open_modes and (modes := overriders_among(())):
            return ask(modes, asking, args, keywords)
        return function(*args, **keywords)

    return cast(Wrapped, asking)
