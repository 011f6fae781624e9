"""Contexts and decorators that turn the recording of ops on and off."""

import functools
import inspect
from collections.abc import Generator
from typing import Any, cast

from .._core.forwarding import runtime
from .._core.overriding import Wrapped


class _GradMode:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(runtime.swap_grad_mode(self._enabled))

    def __exit__(self, *exception: object) -> None:
        runtime.swap_grad_mode(self._outer.pop())

    def _fresh(self) -> "_GradMode":
        """The same mode, for one call of a decorated function. Calls may overlap, in generators and tasks."""
        return _GradMode(self._enabled)

    def __call__(self, function: Wrapped) -> Wrapped:
        def plain(*args: Any, **keywords: Any) -> Any:
            with self._fresh():
                return function(*args, **keywords)

        def generating(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            # The mode holds only while the generator itself runs, not while its caller does.
            steps = function(*args, **keywords)
            advance, given = steps.send, None
            while True:
                try:
                    with self._fresh():
                        value = advance(given)
                except StopIteration as stop:
                    return stop.value
                try:
                    advance, given = steps.send, (yield value)
                except GeneratorExit:
                    with self._fresh():
                        steps.close()
                    raise
                except BaseException as error:
                    advance, given = steps.throw, error

        wrapper = generating if inspect.isgeneratorfunction(function) else plain
        return cast(Wrapped, functools.wraps(function)(wrapper))


class _Switch(_GradMode):
    """Also decorates without parentheses: `@torch.no_grad`."""

    def __new__(cls, mode: Any = None) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class no_grad(_Switch):
    """Ops in this block are not recorded."""

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_Switch):
    """Ops in this block are recorded, even inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(_Switch):
    """As `no_grad`, and tensors made in this block can neither be saved by autograd nor be written after it."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode)

    def __enter__(self) -> None:
        super().__enter__()
        self._outer.append(runtime.swap_inference_mode(not self._enabled))

    def __exit__(self, *exception: object) -> None:
        runtime.swap_inference_mode(self._outer.pop())
        super().__exit__()

    def _fresh(self) -> _GradMode:
        return inference_mode(not self._enabled)


class set_grad_enabled(_GradMode):
    """Sets the mode at once; as a context or a decorator it also restores the old one."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        self._outer.append(runtime.swap_grad_mode(mode))
        self._is_set = True

    def __enter__(self) -> None:
        if not self._is_set:
            super().__enter__()
        self._is_set = False

    def __call__(self, function: Wrapped) -> Wrapped:
        self.__exit__()
        return super().__call__(function)
