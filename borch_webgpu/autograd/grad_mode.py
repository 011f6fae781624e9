"""Contexts and decorators that turn the recording of ops on and off."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from .._core.forwarding import runtime

_inference = [False]


class _GradMode:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(runtime.swap_grad_mode(self._enabled))

    def __exit__(self, *exception: object) -> None:
        runtime.swap_grad_mode(self._outer.pop())

    def _for_decorator(self) -> "_GradMode":
        return _GradMode(self._enabled)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        mode = self._for_decorator()

        def plain(*args: Any, **keywords: Any) -> Any:
            with mode:
                return function(*args, **keywords)

        def generating(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            # The mode holds only while the generator itself runs, not while its caller does.
            steps, sent = function(*args, **keywords), None
            try:
                while True:
                    with mode:
                        value = steps.send(sent)
                    sent = yield value
            except StopIteration as stop:
                return stop.value
            finally:
                with mode:
                    steps.close()

        return functools.wraps(function)(generating if inspect.isgeneratorfunction(function) else plain)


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
    """As `no_grad`. Unlike PyTorch's, its results may take part in autograd later."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode)

    def __enter__(self) -> None:
        super().__enter__()
        _inference.append(not self._enabled)

    def __exit__(self, *exception: object) -> None:
        _inference.pop()
        super().__exit__()

    def _for_decorator(self) -> _GradMode:
        return self


def is_inference_mode_enabled() -> bool:
    return _inference[-1]


class set_grad_enabled(_GradMode):
    """Sets the mode at once; as a context or a decorator it also restores the old one."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        self._outer.append(runtime.swap_grad_mode(mode))
        self._fresh = True

    def __enter__(self) -> None:
        if not self._fresh:
            super().__enter__()
        self._fresh = False

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)
