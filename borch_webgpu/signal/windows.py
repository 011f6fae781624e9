"""Windows of `M` points, with SciPy's definitions.

One that is not `sym`metric is periodic: it is the symmetric window of `M + 1` points without the last.
Each also takes `dtype`, `layout`, `device` and `requires_grad`.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._tensor import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


def _sample(
    name: str,
    length: int,
    sym: bool,
    shape: Callable[[Tensor, int], Tensor],
    /,
    *,
    dtype: torch.dtype | None = None,
    layout: torch.layout = torch.strided,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`shape` is given each point's distance from the middle, and that between the two ends."""
    dtype = dtype or torch.get_default_dtype()
    if length < 0:
        raise ValueError(f"{name} requires non-negative window length, got M={length}")
    if layout is not torch.strided:
        raise ValueError(f"{name} is implemented for strided tensors only, got: {layout}")
    if dtype not in (torch.float32, torch.float64):
        raise ValueError(f"{name} expects float32 or float64 dtypes, got: {dtype}")
    width = length - 1 if sym or length == 1 else length
    places = torch.arange(len(range(length)), dtype=torch.float64, device=device, requires_grad=requires_grad)
    return shape(places - width / 2, width).to(dtype).requires_grad_(requires_grad)


def _across(offsets: Tensor, width: int) -> Tensor:
    """From -1 at one end to 1 at the other."""
    return 2 * offsets / max(width, 1)


def exponential(
    M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any
) -> Tensor:
    """Falls by a factor of e every `tau` points from `center`."""
    if tau <= 0:
        raise ValueError(f"Tau must be positive, got: {tau} instead.")
    if sym and center is not None:
        raise ValueError("Center must be None for symmetric windows")

    def shape(offsets: Tensor, width: int) -> Tensor:
        return (-(offsets if center is None else offsets + width / 2 - center).abs() / tau).exp()

    return _sample("exponential", M, sym, shape, **options)


def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Half a period of a cosine, whose zeros lie half a point beyond the ends."""
    return _sample("cosine", M, sym, lambda at, width: (math.pi * at / (width + 1)).cos(), **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    """A bell whose standard deviation is `std` points."""
    if std <= 0:
        raise ValueError(f"Standard deviation must be positive, got: {std} instead.")
    return _sample("gaussian", M, sym, lambda at, _: (-((at / std) ** 2) / 2).exp(), **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    """`i0(beta * sqrt(1 - x * x)) / i0(beta)` for `x` from -1 to 1."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, got: {beta} instead.")

    def shape(offsets: Tensor, width: int) -> Tensor:
        return (beta * (1 - _across(offsets, width) ** 2).sqrt()).i0() / offsets.new_full((), beta).i0()

    return _sample("kaiser", M, sym, shape, **options)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A triangle."""
    return _sample("bartlett", M, sym, lambda at, width: 1 - _across(at, width).abs(), **options)


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Any) -> Tensor:
    """The sum of `a[k] * cos(k * x)` for `x` from -pi to pi."""

    def shape(offsets: Tensor, width: int) -> Tensor:
        if width <= 0:
            return torch.ones_like(offsets)
        if not isinstance(a, Iterable):
            raise TypeError("Coefficients must be a list/tuple")
        terms = [weight * (k * math.pi * _across(offsets, width)).cos() for k, weight in enumerate(a)]
        if not terms:
            raise ValueError("Coefficients cannot be empty")
        return sum(terms[1:], terms[0])

    return _sample("general_cosine", M, sym, shape, **options)


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine whose mean is `alpha`."""
    return general_cosine(M, a=[alpha, 1 - alpha], sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine on a pedestal."""
    return general_cosine(M, a=[0.54, 0.46], sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A raised cosine."""
    return general_cosine(M, a=[0.5, 0.5], sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """A sum of three cosines."""
    return general_cosine(M, a=[0.42, 0.5, 0.08], sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """The sum of four cosines whose highest side lobe is lowest."""
    return general_cosine(M, a=[0.3635819, 0.4891775, 0.1365995, 0.0106411], sym=sym, **options)
