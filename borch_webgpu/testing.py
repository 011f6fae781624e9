"""Assertions about tensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ._tensor import Tensor

__all__ = ["assert_close"]

# (rtol, atol) by dtype. The others must be equal.
_TOLERANCES = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "complex64": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
    "complex128": (1e-7, 1e-7),
}


def _as_tensor(value: Any) -> Tensor:
    dtype = {float: torch.float64, complex: torch.complex128}.get(type(value))
    return torch.as_tensor(value, dtype=dtype).detach()


def _describe_values(actual: Tensor, expected: Tensor, close: Tensor, rtol: float, atol: float) -> str:
    verdict = "close" if rtol or atol else "equal"
    if actual.dim():
        count = int((~close).sum())
        share = count / close.numel()
        lines = [
            f"Tensor-likes are not {verdict}!\n",
            f"Mismatched elements: {count} / {close.numel()} ({share:.1%})",
        ]
    else:
        lines = [f"Scalars are not {verdict}!\n", f"Expected {expected.item()} but got {actual.item()}."]
    if actual.dtype is torch.bool:
        return "\n".join(lines)
    gap = (actual - expected).abs() if rtol or atol else actual.maximum(expected) - actual.minimum(expected)
    for kind, sizes, limit in (("absolute", gap, atol), ("relative", gap / expected.abs(), rtol)):
        size, position = sizes.masked_fill(close, 0).flatten().max(0)
        index = tuple(
            int(position) // actual.shape[dim + 1 :].numel() % n for dim, n in enumerate(actual.shape)
        )
        line = f"Greatest {kind} difference: {size.item()} at index {index}"
        line = line if actual.dim() else f"{kind.capitalize()} difference: {size.item()}"
        lines.append(f"{line} (up to {limit} allowed)" if rtol or atol else line)
    return "\n".join(lines)


def _difference(actual: Any, expected: Any, limits: Any, equal_nan: bool, checks: list[str]) -> str | None:
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            return f"The keys of the mappings do not match: {sorted(actual.keys() ^ expected.keys())}"
        return _difference(
            [actual[key] for key in expected], list(expected.values()), limits, equal_nan, checks
        )
    if isinstance(actual, Sequence) and isinstance(expected, Sequence) and not isinstance(actual, str):
        if len(actual) != len(expected):
            return f"The length of the sequences mismatch: {len(actual)} != {len(expected)}"
        found = (_difference(*pair, limits, equal_nan, checks) for pair in zip(actual, expected, strict=True))
        return next(filter(None, found), None)
    if actual is None or expected is None:
        return None if actual is expected else f"None mismatch: {actual} is not {expected}"
    numbers = isinstance(actual, (int, float, complex)) and isinstance(expected, (int, float, complex))
    actual, expected = _as_tensor(actual), _as_tensor(expected)
    for name in () if numbers else checks:
        ours, theirs = (
            one.stride() if name == "stride()" else getattr(one, name) for one in (actual, expected)
        )
        if ours != theirs:
            return f"The values for attribute '{name}' do not match: {ours} != {theirs}."
    if actual.is_sparse and expected.is_sparse:
        places = _difference(actual._indices(), expected._indices(), (0, 0), False, ["shape"])
        return places or _difference(actual._values(), expected._values(), limits, equal_nan, [])
    actual, expected = actual.to_dense(), expected.to_dense()
    rtol, atol = limits or max(_TOLERANCES.get(one.dtype._name, (0, 0)) for one in (actual, expected))
    dtype = torch.promote_types(actual.dtype, expected.dtype)
    actual, expected = actual.to(dtype), expected.to(dtype)
    close = torch.isclose(actual, expected, rtol, atol, equal_nan)
    return None if close.all() else _describe_values(actual, expected, close, rtol, atol)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises unless `|actual - expected| <= atol + rtol * |expected|` everywhere, in nested values too."""
    if (rtol is None) != (atol is None):
        omitted = "rtol" if rtol is None else "atol"
        raise ValueError(f"Both 'rtol' and 'atol' must be either specified or omitted, but got no {omitted}.")
    wanted = {"shape": True, "layout": check_layout, "stride()": check_stride, "dtype": check_dtype}
    checks = [name for name, on in wanted.items() if on]
    if problem := _difference(actual, expected, None if rtol is None else (rtol, atol), equal_nan, checks):
        raise AssertionError(msg(problem) if callable(msg) else msg or problem)
