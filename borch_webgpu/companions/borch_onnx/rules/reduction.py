"""Sums, extremes, norms and softmax."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..graph import Value
from .table import along, axis, cast, integers, listed, node, nodes, opset, require, rule, typed, widened


def _axes(input: Tensor, dim: Any) -> list[int]:
    given = [] if dim is None else listed(dim)
    return sorted(axis(one, input.ndim) for one in given or range(input.ndim))


def _reduce(op: str, dtype: torch.dtype, input: Tensor, dim: Any, keepdim: bool) -> Value:
    wide = widened(dtype)
    value = typed(input.to(dtype), wide)
    if input.ndim:
        value = along(op, value, _axes(input, dim), keepdims=int(keepdim))
    return cast(value, wide, dtype)


def _reduction(names: str, op: str) -> None:
    rule(names)(
        lambda out, input, dim=None, keepdim=False, *, dtype=None: _reduce(op, out.dtype, input, dim, keepdim)
    )


_reduction("sum", "ReduceSum")
_reduction("mean", "ReduceMean")
_reduction("prod", "ReduceProd")
_reduction("amax", "ReduceMax")
_reduction("amin", "ReduceMin")
_reduction("logsumexp", "ReduceLogSumExp")
rule("any")(lambda input, dim=None, keepdim=False: input.bool().sum(dim, keepdim) > 0)
rule("all")(lambda input, dim=None, keepdim=False: input.logical_not().sum(dim, keepdim) == 0)
rule("count_nonzero")(lambda input, dim=None: input.bool().sum(dim))


def _extremes(name: str, op: str, of_two: Callable[..., Tensor], along_dims: Callable[..., Tensor]) -> None:
    def place(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Value:
        if dim is None:
            found = place(input.reshape(-1), 0)
            return node("Reshape", found, integers([1] * input.ndim)) if keepdim else found
        require(input.ndim, "a tensor with no dimensions")
        return node(op, typed(input, widened(input.dtype)), axis=axis(dim, input.ndim), keepdims=int(keepdim))

    def extreme(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        if other is not None or isinstance(dim, Tensor):
            return of_two(input, dim if other is None else other)
        if dim is None:
            return along_dims(input)
        return along_dims(input, dim, keepdim), place(input, dim, keepdim)

    rule(f"arg{name}")(place)
    rule(name)(extreme)


_extremes("max", "ArgMax", torch.maximum, torch.amax)
_extremes("min", "ArgMin", torch.minimum, torch.amin)


@rule("topk")
def _topk(input: Tensor, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[Value]:
    wide = widened(input.dtype)
    options = {"axis": axis(dim, input.ndim), "largest": int(largest), "outputs": 2}
    values, places = nodes("TopK", typed(input, wide), integers([k]), **options)
    return [cast(values, wide, input.dtype), places]


@rule("sort")
def _sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: Any = None) -> list[Value]:
    return _topk(input, input.shape[dim], dim, descending)


rule("argsort")(lambda input, dim=-1, descending=False, *, stable=False: _sort(input, dim, descending)[1])


@rule("cumsum")
def _cumsum(out: Tensor, input: Tensor, dim: int, *, dtype: Any = None) -> Value:
    wide = widened(out.dtype)
    sums = node("CumSum", typed(input.to(out.dtype), wide), typed(axis(dim, input.ndim), torch.int64))
    return cast(sums, wide, out.dtype)


@rule("diff")
def _diff(input: Tensor, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None) -> Tensor:
    result = torch.cat([one for one in (prepend, input, append) if one is not None], dim) if n else input
    lead = (slice(None),) * axis(dim, input.ndim)
    for _ in range(n):
        later, earlier = result[*lead, 1:], result[*lead, :-1]
        result = later != earlier if result.dtype is torch.bool else later - earlier
    return result


@rule("var")
def _var(
    input: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False, *, correction: Any = None
) -> Tensor:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    count = math.prod(input.shape[one] for one in _axes(input, dim))
    squares = (input - input.mean(dim, keepdim=True)).square().sum(dim, keepdim)
    return squares / (count - (int(unbiased) if correction is None else correction))


rule("std")(lambda input, *args, **kwargs: input.var(*args, **kwargs).sqrt())


def _with_mean(name: str) -> None:
    def translate(
        input: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False, **options: Any
    ) -> Any:
        spread = getattr(input, name)(
            *([dim] if isinstance(dim, bool) else [dim, unbiased, keepdim]), **options
        )
        return spread, input.mean(None if isinstance(dim, bool) else dim, keepdim)

    rule(f"{name}_mean")(translate)


_with_mean("var")
_with_mean("std")


@rule("norm")
def _norm(input: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    require(p != "nuc", "the nuclear norm")
    input = input.to(dtype or input.dtype)
    if p in (2, "fro", None):
        return _reduce("ReduceL2", input.dtype, input, dim, keepdim)
    if p in (math.inf, -math.inf):
        return (torch.amax if p > 0 else torch.amin)(input.abs(), _axes(input, dim), keepdim)
    if p == 0:
        return (input != 0).sum(dim, keepdim)
    return (input.abs() ** p).sum(dim, keepdim) ** (1 / p)


@rule("linalg.vector_norm")
def _vector_norm(
    x: Tensor, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Any:
    return _norm(x, ord, dim, keepdim, dtype)


@rule("linalg.norm")
def _linalg_norm(
    A: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Any:
    require(ord in (None, "fro") or len(_axes(A, dim)) == 1, "this norm of a matrix")
    return _norm(A, ord, dim, keepdim, dtype)


@rule("normalize")
def _normalize(input: Tensor, p: float = 2.0, dim: Any = 1, eps: float = 1e-12) -> Tensor:
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)


@rule("cosine_similarity")
def _cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    left, right = (_normalize(one, 2, dim, eps) for one in torch.broadcast_tensors(x1, x2))
    return (left * right).sum(dim)


@rule("pairwise_distance")
def _pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Any:
    return _norm(x1 - x2 + eps, p, -1, keepdim)


rule("cdist")(lambda x1, x2, p=2.0, compute_mode=None: _norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1))


def _softmax(name: str, op: str) -> None:
    def translate(out: Tensor, input: Tensor, dim: int, dtype: Any = None) -> Value:
        require(input.ndim, "a tensor with no dimensions")
        dim, last = axis(dim, input.ndim), input.ndim - 1
        if opset() >= 13 or dim == last:
            return node(op, typed(input, out.dtype), axis=dim)
        # Until then, the op took in all the dimensions from its axis on.
        order = [last if one == dim else dim if one == last else one for one in range(input.ndim)]
        return node("Transpose", node(op, typed(input.permute(order), out.dtype), axis=last), perm=order)

    def functional(
        out: Tensor, input: Tensor, dim: Any = None, _stacklevel: int = 3, dtype: Any = None
    ) -> Value:
        return translate(out, input, int(input.ndim not in (0, 1, 3)) if dim is None else dim)

    rule(name)(translate)
    rule(f"F.{name}")(functional)


_softmax("softmax", "Softmax")
_softmax("log_softmax", "LogSoftmax")
rule("softmin")(lambda input, *args, **kwargs: F.softmax(-input, *args, **kwargs))
