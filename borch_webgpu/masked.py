"""Reductions and normalisations over the elements where `mask` is true.

A mask broadcasts to its input. As in PyTorch, most results have the input's dtype unless `dtype` names
another, even those of `argmax` and `logsumexp`.
"""

import math
from collections.abc import Sequence

import torch

from ._core import types
from ._tensor import Tensor

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "cumprod",
    "cumsum",
    "log_softmax",
    "logaddexp",
    "logsumexp",
    "mean",
    "median",
    "norm",
    "normalize",
    "prod",
    "softmax",
    "softmin",
    "std",
    "sum",
    "var",
]

Dims = int | Sequence[int] | None
DType = types.dtype | None
Mask = Tensor | None


def _kept(input: Tensor, mask: Mask) -> Tensor:
    if mask is None:
        return input.new_ones((), dtype=torch.bool).expand(input.shape)
    if mask.ndim > input.ndim:
        raise IndexError(
            "_input_mask expected broadcastable mask (got mask dimensionality higher than of the input)"
        )
    return mask.expand(input.shape).bool()


def _filled(input: Tensor, mask: Mask, value: float) -> Tensor:
    return input if mask is None else torch.where(_kept(input, mask), input, input.new_full((), value))


def _filled_with_extreme(name: str, input: Tensor, mask: Mask, sign: int) -> Tensor:
    """What is left out becomes the dtype's highest value, or with a negative `sign` its lowest."""
    if mask is None or input.is_floating_point():
        return _filled(input, mask, sign * math.inf)
    if input.dtype is torch.bool or input.is_complex():
        raise NotImplementedError(f"identity of {name} on {input.dtype} input")
    limits = torch.iinfo(input.dtype)
    return _filled(input, mask, limits.max if sign > 0 else limits.min)


def _dims(input: Tensor, dim: Dims) -> tuple[int, ...]:
    """None and an empty tuple stand for all dimensions. A tensor with none counts as having one."""
    rank = max(input.ndim, 1)
    found: list[int] = []
    for given in range(rank) if dim is None or dim == () else [dim] if isinstance(dim, int) else dim:
        if not -rank <= given < rank:
            raise IndexError(
                f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {given})"
            )
        if given % rank in found:
            raise RuntimeError(f"dim={given} appears multiple times in the list of dims")
        found.append(given % rank)
    return tuple(sorted(found))


def _first_dim(input: Tensor, dim: Dims) -> int:
    return _dims(input, dim)[0]


def sum(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """0 where all is masked."""
    return _filled(input, mask, 0).sum(_dims(input, dim), bool(keepdim), dtype=dtype)


def prod(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """1 where all is masked."""
    result = _filled(input, mask, 1).to(dtype or input.dtype)
    for one in reversed(_dims(input, dim)):
        result = result.prod(one, bool(keepdim))
    return result


def cumsum(input: Tensor, dim: int, *, dtype: DType = None, mask: Mask = None) -> Tensor:
    """Masked elements add nothing."""
    return _filled(input, mask, 0).cumsum(_first_dim(input, dim), dtype=dtype or input.dtype)


def cumprod(input: Tensor, dim: int, *, dtype: DType = None, mask: Mask = None) -> Tensor:
    """Masked elements count as 1."""
    return _filled(input, mask, 1).cumprod(_first_dim(input, dim), dtype=dtype or input.dtype)


def amax(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """The dtype's lowest value where all is masked."""
    values = _filled_with_extreme("amax", input, mask, -1)
    return values.amax(_dims(input, dim), bool(keepdim)).to(dtype or input.dtype)


def amin(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """The dtype's highest value where all is masked."""
    values = _filled_with_extreme("amin", input, mask, 1)
    return values.amin(_dims(input, dim), bool(keepdim)).to(dtype or input.dtype)


def argmax(
    input: Tensor, dim: int | None = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """The position of the largest element that is kept."""
    return _filled_with_extreme("argmax", input, mask, -1).argmax(dim, bool(keepdim)).to(dtype or input.dtype)


def argmin(
    input: Tensor, dim: int | None = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """The position of the smallest element that is kept."""
    return _filled_with_extreme("argmin", input, mask, 1).argmin(dim, bool(keepdim)).to(dtype or input.dtype)


def mean(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """NaN where all is masked."""
    wanted = dtype or input.dtype
    if not (wanted.is_floating_point or wanted.is_complex):
        raise ValueError(
            f"mean(): Could not infer output dtype. {'Optional' if dtype else 'Input'} dtype must be either "
            f"a floating point or complex dtype. Got: {wanted}"
        )
    count = sum(_kept(input, mask), dim, keepdim=keepdim)
    return sum(input, dim, keepdim=keepdim, dtype=wanted, mask=mask) / count


def median(
    input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """The lower of two middle values. NaN counts as masked, and is the result where all is."""
    values = input if input.is_floating_point() else input.float()
    result = _filled(values, mask, math.nan).nanmedian(_first_dim(input, dim), keepdim).values
    if input.is_floating_point():
        return result
    if result.isnan().any():
        raise ValueError("masked median expects no fully masked out rows if dtype is not floating point")
    return result.to(dtype or input.dtype)


def logsumexp(
    input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """Minus infinity where all is masked."""
    values = _filled_with_extreme("logsumexp", input, mask, -1)
    return values.logsumexp(_dims(input, dim), keepdim).to(dtype or input.dtype)


def logaddexp(
    input: Tensor, other: Tensor, *, dtype: DType = None, input_mask: Mask = None, other_mask: Mask = None
) -> Tensor:
    """`log(exp(input) + exp(other))`, without the terms that are masked."""
    first = _filled_with_extreme("logaddexp", input, input_mask, -1)
    second = _filled_with_extreme("logaddexp", other, other_mask, -1)
    return first.logaddexp(second).to(dtype or input.dtype)


def norm(
    input: Tensor,
    ord: float = 2.0,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: DType = None,
    mask: Mask = None,
) -> Tensor:
    """The vector norm. Masked elements count as 0, or as infinite for the order `-inf`."""
    values = _filled(input, mask, math.inf if ord == -math.inf else 0)
    return torch.linalg.vector_norm(values, ord, _dims(input, dim), bool(keepdim), dtype=dtype)


def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType = None,
    mask: Mask = None,
) -> Tensor:
    """Divides by the number of elements that are kept less `correction`, which is 1 by default."""
    if unbiased is not None and correction is not None:
        raise AssertionError("Only one of unbiased and correction may be given")
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    count = sum(_kept(input, mask), dim, keepdim=True)
    deviations = input - sum(input, dim, keepdim=True, dtype=dtype, mask=mask) / count
    exact = dtype if dtype and (dtype.is_floating_point or dtype.is_complex) else None
    total = sum(deviations * deviations.conj(), dim, keepdim=keepdim, dtype=exact, mask=mask).real
    result = total / (count.reshape(total.shape).to(total.dtype) - correction).clamp(min=0)
    return result.to(dtype or result.dtype)


def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: DType = None,
    mask: Mask = None,
) -> Tensor:
    """The square root of `var`."""
    return var(input, dim, unbiased, correction=correction, keepdim=keepdim, dtype=dtype, mask=mask).sqrt()


def softmax(input: Tensor, dim: int, *, dtype: DType = None, mask: Mask = None) -> Tensor:
    """Masked elements get a probability of 0."""
    return _filled_with_extreme("amax", input, mask, -1).softmax(_first_dim(input, dim), dtype=dtype)


def log_softmax(input: Tensor, dim: int, *, dtype: DType = None, mask: Mask = None) -> Tensor:
    """The logarithm of `softmax`."""
    return _filled_with_extreme("amax", input, mask, -1).log_softmax(_first_dim(input, dim), dtype=dtype)


def softmin(input: Tensor, dim: int, *, dtype: DType = None, mask: Mask = None) -> Tensor:
    """`softmax` of minus the input."""
    return (-_filled_with_extreme("amin", input, mask, 1)).softmax(_first_dim(input, dim), dtype=dtype)


def normalize(
    input: Tensor, ord: float, dim: int, *, eps: float = 1e-12, dtype: DType = None, mask: Mask = None
) -> Tensor:
    """Divides by `norm`, or by `eps` if that is larger. Masked elements become 0."""
    size = norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask)
    return _filled(input, mask, 0) / size.maximum(size.new_full((), eps))
