"""`torch._foreach_add` and its kin, with which libraries write optimisers: an op for each tensor of a list."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._tensor import Tensor

_WITH_TWINS = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min cos cosh div erf erfc exp expm1 floor frac lerp
    lgamma log log10 log1p log2 maximum minimum mul neg pow reciprocal round rsqrt sigmoid sign sin sinh sqrt sub tan
    tanh trunc
"""
_OTHERS = "clone copy_ max mm norm zero_"
NAMES = {f"_foreach_{name}{end}" for name in _WITH_TWINS.split() for end in ("", "_")}
NAMES |= {f"_foreach_{name}" for name in _OTHERS.split()}
# `maximum` takes no number and has no twin.
_SAME_AS = {
    "maximum": "clamp_min",
    "minimum": "clamp_max",
    "maximum_": "clamp_min_",
    "minimum_": "clamp_max_",
}


def _for_one(name: str) -> Callable[..., Tensor]:
    if name == "norm":
        return lambda tensor, ord=2, dtype=None: torch.linalg.vector_norm(tensor, ord, dtype=dtype)
    if name.startswith("addc"):
        return lambda tensor, a, b, value=1: getattr(tensor, name)(a, b, value=value)
    return getattr(Tensor if name.endswith("_") else torch, _SAME_AS.get(name, name))


def _column(argument: Any, count: int) -> Sequence[Any]:
    """A list has an item for each tensor, and anything else serves them all."""
    if not isinstance(argument, (list, tuple)):
        return [argument] * count
    if len(argument) != count:
        raise RuntimeError(
            f"Tensor lists must have the same number of tensors, got {count} and {len(argument)}"
        )
    return argument


def function_named(full_name: str) -> Callable[..., Any]:
    name = full_name.removeprefix("_foreach_")
    op = _for_one(name)

    def for_each(*args: Any, **keywords: Any) -> Any:
        lists = [argument for argument in args if isinstance(argument, (list, tuple))]
        if not lists:
            raise TypeError(f"{full_name}(): argument 'self' must be tuple of Tensors")
        if not (count := len(lists[0])):
            raise RuntimeError("Tensor list must have at least one tensor.")
        if name.startswith("addc"):
            factors = args[3] if len(args) > 3 else keywords.pop("scalars", keywords.pop("value", 1))
            args = (*args[:3], factors.tolist() if isinstance(factors, Tensor) else factors)
        columns = [_column(argument, count) for argument in args]
        results = tuple([op(*row, **keywords) for row in zip(*columns, strict=True)])
        return args[0] if name.endswith("_") else results

    for_each.__name__ = for_each.__qualname__ = full_name
    for_each.__module__ = "torch"
    return for_each
