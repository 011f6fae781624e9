"""Ops that move or choose the entries of a sparse tensor."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from .._tensor import Tensor
from ._dispatch import handles, unsupported
from ._places import matches, wrap_dim
from ._tensor import SparseTensor


def _permuted(input: SparseTensor, order: list[int], node: str) -> SparseTensor:
    count, blanks = input.sparse_dim(), input._find_blanks()
    sparse, dense = order[:count], [0, *(dim - count + 1 for dim in order[count:])]
    back = sorted(range(count), key=sparse.__getitem__)
    return SparseTensor(
        input._index[sparse],
        input._tracked().permute(dense).clone(),
        [input.shape[dim] for dim in order],
        input._coalesced and sparse == sorted(sparse),
        node=node,
        blanks=blanks
        and (lambda at: blanks(None).permute(order) if at is None else blanks(at[back]).permute(dense)),
    )


@handles("permute")
def permute(input: SparseTensor, *given: Any, dims: Any = None) -> Tensor:
    listed = dims or (given[0] if len(given) == 1 and not isinstance(given[0], int) else given)
    order, count = [wrap_dim(dim, input.dim()) for dim in listed], input.sparse_dim()
    if sorted(order) != list(range(input.dim())):
        raise RuntimeError(f"permute(): {list(listed)} is not an ordering of {input.dim()} dimensions")
    if sorted(order[:count]) != list(range(count)):
        raise RuntimeError(
            "permute(sparse_coo): transpositions between sparse and dense dimensions are not allowed"
        )
    return _permuted(input, order, "PermuteBackward0")


@handles("transpose")
def transpose(input: SparseTensor, dim0: int, dim1: int, node: str = "TransposeBackward0") -> SparseTensor:
    first, second = wrap_dim(dim0, input.dim()), wrap_dim(dim1, input.dim())
    if first != second and max(first, second) >= input.sparse_dim():
        raise RuntimeError(
            "sparse transpose: transposed dimensions must be sparse "
            f"Got sparse_dim: {input.sparse_dim()}, d0: {first}, d1: {second}"
        )
    swapped = {first: second, second: first}
    return _permuted(input, [swapped.get(dim, dim) for dim in range(input.dim())], node)


@handles("t", "T")
def t(input: SparseTensor) -> SparseTensor:
    if input.dim() > 2 or input.dense_dim():
        raise RuntimeError(
            "t() expects a tensor with <= 2 sparse and 0 dense dimensions, but got "
            f"{input.sparse_dim()} sparse and {input.dense_dim()} dense dimensions"
        )
    return transpose(input, 0, -1, "TBackward0")


handles("mT")(lambda input: transpose(input, -2, -1))
handles("t_")(lambda input: input._become(t(input)))
handles("transpose_")(lambda input, dim0, dim1: input._become(transpose(input, dim0, dim1)))


def _replaced(items: Sequence[Any], at: int, *new: Any) -> list[Any]:
    return [*items[:at], *new, *items[at + 1 :]]


@handles("index_select")
def index_select(input: SparseTensor, dim: int, index: Tensor) -> SparseTensor:
    at = wrap_dim(dim, input.dim())
    if index.dim() != 1 or index.dtype is not torch.int64:
        raise IndexError("index_select() argument index must be 1-D strided (non-sparse) long-tensor.")
    size, shape = input.shape[at], _replaced(input.shape, at, len(index))
    if len(index) and not -size <= int(index.min()) <= int(index.max()) < size:
        raise IndexError(
            f"index_select(): index contains a value that is out of range for tensor of size {list(input.shape)} "
            f"at dimension {at}"
        )
    index, indices, node = index % max(size, 1), input._index, "IndexSelectBackward0"
    if at >= len(indices):
        values = input._tracked().index_select(at - len(indices) + 1, index)
        return SparseTensor(indices, values, shape, node=node)
    places, entries = matches(index, indices[at])
    indices = indices[:, entries]
    indices[at] = places
    return SparseTensor(indices, input._tracked()[entries], shape, node=node)


@handles("select")
def select(input: SparseTensor, dim: int, index: int) -> Tensor:
    at, count = wrap_dim(dim, input.dim()), input.sparse_dim()
    if not input.dim() or not -input.shape[at] <= index < input.shape[at]:
        raise IndexError(
            f"select(): index {index} out of range for tensor of size {list(input.shape)} at dimension {at}"
        )
    shape, node = _replaced(input.shape, at), "SelectBackward0"
    if at >= count:
        return SparseTensor(input._index, input._tracked().select(at - count + 1, index), shape, node=node)
    chosen = input._index[at] == index % input.shape[at]
    values = input._tracked()[chosen]
    if count == 1:
        return values.sum(0, dtype=values.dtype)
    return SparseTensor(input._index[_replaced(range(count), at)][:, chosen], values, shape, node=node)


@handles("__getitem__")
def get_item(input: Any, index: Any) -> Tensor:
    items = index if isinstance(index, tuple) else (index,)
    if len(items) > input.dim():
        raise IndexError(f"too many indices for tensor of dimension {input.dim()}")
    dim = 0
    for position, item in enumerate(items):
        if isinstance(item, slice) and item == slice(None):
            dim += 1
        elif hasattr(item, "__index__") and not isinstance(item, bool) and getattr(item, "ndim", 0) == 0:
            at, size = operator.index(item), input.shape[dim]
            if not -size <= at < size:
                raise IndexError(f"index {at} is out of bounds for dimension {position} with size {size}")
            input = input.select(dim, at)
        else:
            raise unsupported("Indexing with anything but integers and `:`")
    return input


@handles("unsqueeze")
def unsqueeze(input: SparseTensor, dim: int) -> SparseTensor:
    at, indices, values = wrap_dim(dim, input.dim() + 1), input._index, input._tracked()
    if at <= len(indices):
        indices = torch.cat([indices[:at], indices.new_zeros(1, input._nnz()), indices[at:]])
    else:
        values = values.unsqueeze(at - len(indices) + 1)
    shape = (*input.shape[:at], 1, *input.shape[at:])
    return SparseTensor(indices, values.clone(), shape, node="UnsqueezeBackward0")


@handles("cat", "concat", "concatenate", mixed=True)
def cat(tensors: Sequence[Any], dim: int = 0) -> SparseTensor:
    if not all(tensor.is_sparse for tensor in tensors):
        raise RuntimeError("Concatenating sparse tensors, but a dense tensor was found")
    first = tensors[0]
    at, count = wrap_dim(dim, first.dim()), first.sparse_dim()
    if len({(tensor.sparse_dim(), *_replaced(tensor.shape, at, 0)) for tensor in tensors}) > 1:
        raise RuntimeError(
            "All tensors must have the same shape and sparse_dim, except in the concatenating dimension"
        )
    if at >= count:
        raise unsupported("`cat` along a dense dimension")
    moved, length = [], 0
    for tensor in tensors:
        moved.append(tensor._index.clone())
        moved[-1][at] += length
        length += tensor.shape[at]
    values = torch.cat([tensor._tracked() for tensor in tensors])
    return SparseTensor(torch.cat(moved, 1), values, _replaced(first.shape, at, length), node="CatBackward0")


@handles("stack", mixed=True)
def stack(tensors: Sequence[Tensor], dim: int = 0) -> SparseTensor:
    return cat([tensor.unsqueeze(dim) for tensor in tensors], dim)
