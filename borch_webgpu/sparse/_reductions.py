"""Sums, norms and softmax over the stored values."""

from collections.abc import Sequence
from typing import Any

from .._tensor import Tensor
from ._dispatch import handles, unsupported
from ._places import distinct, summed_by_slot, wrap_dim
from ._tensor import SparseTensor

Dims = int | Sequence[int] | None


def _listed(dim: Dims, rank: int) -> list[int]:
    dims = [wrap_dim(one, rank) for one in ((dim,) if isinstance(dim, int) else dim or range(rank))]
    if len(set(dims)) < len(dims):
        raise RuntimeError(f"a dim appears multiple times in the list of dims {dims}")
    return sorted(dims)


def _require_sparse(name: str, input: Tensor) -> SparseTensor:
    if not isinstance(input, SparseTensor):
        raise NotImplementedError(
            f"torch.sparse.{name} takes a sparse tensor. Use torch.{name} for a dense one."
        )
    return input


def sparse_sum(input: Tensor, dim: Dims = None, dtype: Any = None) -> Tensor:
    """The sum over `dim`. It is dense if no sparse dimension is left."""
    sparse = _require_sparse("sum", input)
    dims, count = _listed(dim, sparse.dim()), sparse.sparse_dim()
    values = sparse._tracked().to(dtype or sparse.dtype)
    dense = [one - count + 1 for one in dims if one >= count]
    kept = [one for one in range(count) if one not in dims]
    if not kept:
        return values.sum([0, *dense], dtype=dtype)
    shape = [size for one, size in enumerate(sparse.shape) if one not in dims]
    values = values.sum(dense, dtype=dtype) if dense else values
    indices, slots = distinct(sparse._index[kept], shape)
    total = summed_by_slot(values, slots, indices.shape[1])
    return SparseTensor(indices, total, shape, True, node="SparseSumBackward0")


@handles("sum")
def total(input: SparseTensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if dim is None and input._find_blanks():
        return input.to_dense(masked_grad=False).sum(dim, keepdim, dtype=dtype)
    result = sparse_sum(input, dim, dtype or input._entries.new_empty(0).sum().dtype)
    for one in _listed(dim, input.dim()) if keepdim else ():
        result = result.unsqueeze(one)
    return result


@handles("norm")
def norm(input: SparseTensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False) -> Tensor:
    if keepdim or len(_listed(dim, input.dim())) < input.dim():
        raise unsupported("`norm` over some dimensions")
    return input.coalesce()._tracked().norm(p)


def _normalised(name: str, input: Tensor, dim: int, dtype: Any) -> Tensor:
    merged = _require_sparse(name, input).to(dtype or input.dtype).coalesce()
    if not merged.is_floating_point():
        raise NotImplementedError(f"\"{name}\" not implemented for '{merged.dtype._label}'")
    at, count, values = wrap_dim(dim, merged.dim()), merged.sparse_dim(), merged._tracked()
    node = f"Sparse{name.title().replace('_', '')}Backward0"
    if at >= count:
        return merged._with_values(getattr(values, name)(at - count + 1), node)
    others = [one for one in range(count) if one != at]
    lines, slots = distinct(merged._index[others], [merged.shape[one] for one in others])
    peaks = values.new_zeros(lines.shape[1], *values.shape[1:])
    shifted = values - peaks.index_reduce_(0, slots, values.detach(), "amax", include_self=False)[slots]
    powers = shifted.exp()
    sums = summed_by_slot(powers, slots, lines.shape[1])[slots]
    return merged._with_values(powers / sums if name == "softmax" else shifted - sums.log(), node)


def softmax(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """Softmax along `dim`, in which elements that are not stored count as minus infinity."""
    return _normalised("softmax", input, dim, dtype)


def log_softmax(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    """The logarithm of `softmax`, for the stored elements."""
    return _normalised("log_softmax", input, dim, dtype)
