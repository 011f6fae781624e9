"""Matrix products with a sparse operand."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core.forwarding import runtime
from .._tensor import Tensor
from ._dispatch import handles, is_sparse, unsupported
from ._places import matches
from ._tensor import SparseTensor

# The rows that the entries choose are gathered in pieces that fit the smallest GPU buffer.
_PIECE_ELEMENTS = 2**24


def _lowered(*operands: Tensor) -> Sequence[Tensor]:
    """The operands of a product, as autocast has them."""
    if not torch.is_autocast_enabled("cpu"):
        return operands
    lower = torch.get_autocast_dtype("cpu")
    return [
        one.to(lower) if one.is_floating_point() and one.dtype is not torch.float64 else one
        for one in operands
    ]


def _times_dense(rows: Tensor, columns: Tensor, values: Tensor, height: int, dense: Tensor) -> Tensor:
    result = dense.new_zeros(height, dense.shape[1])
    length = max(_PIECE_ELEMENTS // max(dense.shape[1], 1), 1)
    for to, chosen, weights in zip(*(part.split(length) for part in (rows, columns, values)), strict=True):
        result.index_add_(0, to, dense.index_select(0, chosen) * weights[:, None])
    return result


def _times_sparse(left: SparseTensor, right: SparseTensor) -> Tensor:
    ours, theirs = matches(left._index[1], right._index[0])
    indices = torch.stack([left._index[0][ours], right._index[1][theirs]])
    values = left._tracked()[ours] * right._tracked()[theirs]
    product = SparseTensor(indices, values, (left.shape[0], right.shape[1])).coalesce()
    runtime.name_grad_fn(product._entries, "SparseSparseMatmulBackward0")
    return product


def _check_operands(left: Tensor, right: Tensor, rank: int = 2) -> None:
    for operand in (left, right):
        if operand.dim() != rank:
            raise RuntimeError(f"addmm: {rank}D tensors expected, got {operand.dim()}D tensor")
        if is_sparse(operand) and operand.dense_dim():
            raise RuntimeError(f"addmm: scalar values expected, got {operand.dense_dim()}D values")
    if left.shape[-1] != right.shape[-2] or left.shape[:-2] != right.shape[:-2]:
        raise RuntimeError(
            f"addmm: Argument #3 (dense): Expected dim 0 size {left.shape[-1]}, got {right.shape[-2]}, "
            f"in a product of {list(left.shape)} and {list(right.shape)}"
        )
    if left.dtype is not right.dtype:
        raise RuntimeError(f"expected scalar type {left.dtype._label} but found {right.dtype._label}")


def sparse_mm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """A matrix product in which only the stored values of a sparse operand get a gradient."""
    if not (mat1.is_sparse or mat2.is_sparse):
        return torch.mm(mat1, mat2)
    if not (mat1.is_sparse and mat2.is_sparse):
        mat1, mat2 = _lowered(mat1, mat2)
    _check_operands(mat1, mat2)
    if is_sparse(mat1):
        if is_sparse(mat2):
            return _times_sparse(mat1, mat2)
        product = _times_dense(mat1._index[0], mat1._index[1], mat1._tracked(), mat1.shape[0], mat2)
    else:
        assert is_sparse(mat2)
        rows, columns = mat2._index.unbind(0)
        transposed = _times_dense(columns, rows, mat2._tracked(), mat2.shape[1], mat1.t())
        product = transposed.t().clone(memory_format=torch.contiguous_format)
    return runtime.name_grad_fn(product, "SparseAddmmBackward0")


@handles("mm", mixed=True)
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """A matrix product. A sparse leaf gets a dense gradient from it."""
    input, mat2 = _lowered(input, mat2)
    sparse = [operand for operand in (input, mat2) if is_sparse(operand)]
    if len(sparse) == 1 and sparse[0]._find_blanks():
        _check_operands(input, mat2)
        return torch.mm(input.to_dense(masked_grad=False), mat2.to_dense(masked_grad=False))
    product = sparse_mm(input, mat2)
    runtime.name_grad_fn(product._entries if is_sparse(product) else product, "MmBackward0")
    return product


def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """An older name for `mm`."""
    return torch.mm(input, mat2)


@handles("mv")
def mv(input: Tensor, vec: Tensor) -> Tensor:
    if vec.dim() != 1:
        raise RuntimeError(f"mv: two tensor dim should be 2 and 1, but got {input.dim()} and {vec.dim()}")
    return runtime.name_grad_fn(mm(input, vec[:, None])[:, 0].clone(), "MvBackward0")


@handles("matmul", mixed=True)
def matmul(input: Tensor, other: Tensor) -> Tensor:
    if not input.is_sparse and input.dim() not in (0, 2):
        rows = input.reshape(input.shape[:-1].numel(), input.shape[-1])
        return mm(rows, other).view(*input.shape[:-1], other.shape[1])
    if max(input.dim(), other.dim()) > 2:
        raise RuntimeError("expand is unsupported for Sparse tensors")
    return mv(input, other) if other.dim() == 1 and not other.is_sparse else mm(input, other)


@handles("bmm")
def bmm(input: SparseTensor, mat2: Tensor) -> Tensor:
    _check_operands(input, mat2, rank=3)
    (count, height, width), (batch, rows, columns) = input.shape, input._index.unbind(0)
    places = batch * height + rows, batch * width + columns
    product = _times_dense(*places, input._tracked(), count * height, mat2.flatten(0, 1))
    return product.view(count, height, mat2.shape[2])


def _plus_product(input: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    if input.is_sparse or product.is_sparse:
        raise unsupported("`addmm` with a sparse result")
    start = _lowered(input)[0].expand(product.shape)
    # With a `beta` of zero, NaN in `input` does not reach the result.
    return torch.add(
        start * beta if beta else start.where(start.new_zeros((), dtype=torch.bool), 0), product, alpha=alpha
    )


@handles("addmm", mixed=True)
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return runtime.name_grad_fn(_plus_product(input, mm(mat1, mat2), beta, alpha), "AddmmBackward0")


def sparse_addmm(mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """`beta * mat + alpha * sparse.mm(mat1, mat2)`"""
    return runtime.name_grad_fn(
        _plus_product(mat, sparse_mm(mat1, mat2), beta, alpha), "SparseAddmmBackward0"
    )


@handles("linear", mixed=True)
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if is_sparse(bias):
        raise unsupported("`linear` with such a bias")
    product = torch.matmul(input, weight.t())
    if bias is None:
        return product
    return runtime.name_grad_fn(product + _lowered(bias)[0], "AddmmBackward0")
