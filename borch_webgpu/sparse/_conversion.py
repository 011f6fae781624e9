"""Sparse tensors from indices and values, and from dense tensors."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from .._core.forwarding import runtime
from .._core.types import DTYPES, Size
from .._core.types import dtype as DType
from .._tensor import Tensor
from ._dispatch import unsupported
from ._places import elements_at, flat_positions
from ._tensor import SparseTensor, sparse_coo


def empty(shape: Sequence[int], dtype: DType | None, sparse_dim: int | None = None) -> SparseTensor:
    count = len(shape) if sparse_dim is None else sparse_dim
    indices = torch.empty(count, 0, dtype=torch.int64)
    return SparseTensor(indices, torch.empty(0, *shape[count:], dtype=dtype), shape)


def _least_sizes(indices: Tensor) -> list[int]:
    if not indices.numel():
        return [0] * len(indices)
    lowest, highest = torch.stack([indices.amin(1), indices.amax(1)]).tolist()
    for dim, index in enumerate(lowest):
        if index < 0:
            raise RuntimeError(f"found negative index {index} for dim {dim}")
    return [index + 1 for index in highest]


def _checked_shape(indices: Tensor, values: Tensor, size: Sequence[int] | None) -> Size:
    sparse_dim, dense_dim = len(indices), values.dim() - 1
    if size is not None and len(size) != sparse_dim + dense_dim:
        raise RuntimeError(
            "'len(size) == sparse_dim + dense_dim' is not satisfied: "
            f"len(size) = {len(size)}, sparse_dim = {sparse_dim}, dense_dim = {dense_dim}"
        )
    if indices.dim() != 2:
        raise RuntimeError(f"indices must be sparse_dim x nnz, but got: {list(indices.shape)}")
    if indices.shape[1] != len(values):
        raise RuntimeError(
            "indices and values must have same nnz, but got "
            f"nnz from indices: {indices.shape[1]}, nnz from values: {len(values)}"
        )
    least = _least_sizes(indices)
    shape = Size((*least, *values.shape[1:]) if size is None else map(operator.index, size))
    if min(shape, default=0) < 0 or shape.numel() >= 2**63:
        raise RuntimeError(f"numel: integer multiplication overflow, or a negative size, in {list(shape)}")
    if shape[sparse_dim:] != values.shape[1:]:
        expected = [len(values), *shape[sparse_dim:]]
        raise RuntimeError(f"values has incorrect size, expected {expected}, got {list(values.shape)}")
    for dim, (needed, length) in enumerate(zip(least, shape, strict=False)):
        if needed > length:
            raise RuntimeError(
                f"size is inconsistent with indices: for dim {dim}, size is {length} but found index {needed - 1}"
            )
    return shape


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: DType | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A tensor with `values` at the columns of `indices`. These are always checked, which reads them."""
    if values is None:
        shape = indices if size is None else size
        if shape is None or (indices is not None and size is not None):
            raise TypeError("sparse_coo_tensor() takes indices and values, or only a size")
        return empty(Size(shape), dtype).to(device or "cpu").requires_grad_(requires_grad)
    indices, values = torch.as_tensor(indices, torch.int64), torch.as_tensor(values, dtype, device)
    if indices.is_sparse or values.is_sparse:
        raise RuntimeError("expected indices and values to be dense tensors, but got a sparse one")
    tracked = values.requires_grad and torch.is_grad_enabled()
    values = runtime.alias(values) if tracked else runtime.data(values)
    values = values if values.dim() else values[None]
    shape = _checked_shape(indices, values, size)
    if is_coalesced and not (flat_positions(indices, shape).diff() > 0).all():
        raise RuntimeError("cannot set is_coalesced to true if indices correspond to uncoalesced COO tensor")
    if requires_grad and not (values.is_floating_point() or values.is_complex()):
        raise RuntimeError("Only Tensors of floating point and complex dtype can require gradients")
    node = "SparseCooTensorWithDimsAndTensorsBackward0"
    made = SparseTensor(runtime.data(indices), values, shape, bool(is_coalesced), node=node)
    return made.requires_grad_() if requires_grad else made


def to_sparse(
    tensor: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: Any = None,
    blocksize: Any = None,
    dense_dim: int | None = None,
) -> Tensor:
    if layout not in (None, sparse_coo) or blocksize is not None:
        raise unsupported("A layout other than `torch.sparse_coo`")
    rank = tensor.dim()
    count = rank - (dense_dim or 0) if sparse_dim is None else sparse_dim
    if isinstance(tensor, SparseTensor):
        if (sparse_dim, dense_dim) != (None, None) and count != tensor.sparse_dim():
            raise RuntimeError("to_sparse: conversion from Sparse to Sparse must keep sparse_dim")
        return tensor
    if not min(rank, 1) <= count <= rank:
        raise RuntimeError(f"to_sparse: sparse_dim argument must be in [{min(rank, 1)},{rank}] range")
    stored = tensor != 0
    indices = (stored.flatten(count).any(-1) if count < rank else stored).nonzero().t().contiguous()
    # The copy keeps the gradient right if `tensor` is written to later.
    source = tensor.clone() if tensor.requires_grad or not rank else tensor
    source._outlives_scopes |= source is not tensor
    values = elements_at(source, indices, rank)[: indices.shape[1]]

    def blanks(at: Tensor | None) -> Tensor:
        return source if at is None else elements_at(source, at, rank)

    return SparseTensor(indices, values, tensor.shape, True, node="ToSparseBackward1", blanks=blanks)


def sparse_mask(dense: Tensor, mask: Tensor) -> Tensor:
    if dense.is_sparse or not isinstance(mask, SparseTensor):
        raise unsupported("`sparse_mask` with anything but a dense tensor and a sparse mask")
    if dense.shape != mask.shape:
        raise RuntimeError(
            f"sparse_mask(): operands have incompatible sizes; self has size {list(dense.shape)} "
            f"but mask has size {list(mask.shape)}"
        )
    return mask._with_values(elements_at(dense, mask._index, dense.dim()), "SparseMaskBackward0")


class _LegacyType(type):
    dtype: DType

    def __call__(cls, *args: Any, device: Any = None) -> Tensor:
        if len(args) >= 2 and isinstance(args[0], Tensor):
            return sparse_coo_tensor(*args, device=device)
        return empty(
            Size(args[0] if len(args) == 1 and isinstance(args[0], Size) else args or (0,)), cls.dtype
        )

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, SparseTensor) and instance.dtype is cls.dtype


LEGACY_TYPES = {
    name: _LegacyType(name, (), {"dtype": dtype, "__module__": "torch.sparse"})
    for dtype in DTYPES.values()
    if not dtype.is_complex
    for name in [f"{dtype._label}Tensor"]
}


class check_sparse_tensor_invariants:
    """Keeps PyTorch's setting. Indices are checked whatever it says, since a bad one must give no number."""

    _enabled = False

    def __init__(self, enable: bool = True) -> None:
        self._wanted = enable

    def __enter__(self) -> None:
        self._before, type(self)._enabled = self._enabled, self._wanted

    def __exit__(self, *exception: object) -> None:
        type(self)._enabled = self._before

    @classmethod
    def is_enabled(cls) -> bool:
        return cls._enabled

    @classmethod
    def enable(cls) -> None:
        cls._enabled = True

    @classmethod
    def disable(cls) -> None:
        cls._enabled = False
