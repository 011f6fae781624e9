"""`torch.compile`, which gives back what it is given: the runtime batches GPU work by itself."""

from typing import Any


def compile(model: Any = None, **options: Any) -> Any:
    return compile if model is None else model


def disable(fn: Any = None, *args: Any, **options: Any) -> Any:
    return fn if callable(fn) else disable


allow_in_graph = disable


def reset() -> None:
    """There is nothing compiled to forget."""


def is_compiling() -> bool:
    return False
