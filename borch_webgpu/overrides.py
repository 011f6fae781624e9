"""For functions of the user's own that `__torch_function__` should be able to take over."""

from collections.abc import Callable, Iterable
from typing import Any

from ._core.overriding import TorchFunctionMode, ask, overriders_among

__all__ = [
    "TorchFunctionMode",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    return bool(overriders_among(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    return has_torch_function(args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Hands a call of `public_api` to those of `relevant_args` that define `__torch_function__`."""
    return ask(overriders_among(relevant_args), public_api, args, kwargs)


def is_tensor_like(inp: object) -> bool:
    return hasattr(inp, "__torch_function__")
