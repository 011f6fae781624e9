"""Arithmetic on index matrices, which have a row for each sparse dimension and a column for each entry."""

from collections.abc import Sequence

import torch

from .._tensor import Tensor


def flat_positions(indices: Tensor, shape: Sequence[int]) -> Tensor:
    """For each column, a number that orders it as row-major order does."""
    positions = indices.new_zeros(indices.shape[1])
    for row, size in zip(indices.unbind(0), shape, strict=False):
        positions = positions * size + row
    return positions


def distinct(indices: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The distinct columns in order, and which of them each column is. This waits for the indices."""
    positions, slots = torch.unique(flat_positions(indices, shape), return_inverse=True)
    return indices.new_empty(len(indices), len(positions)).index_copy_(1, slots, indices), slots


def matches(wanted: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Every pair of positions at which the vectors `wanted` and `keys` are equal."""
    ordered, order = keys.sort()
    starts, ends = (torch.searchsorted(ordered, wanted, right=right) for right in (False, True))
    owners = torch.repeat_interleave(ends - starts)
    shifts = ends - (ends - starts).cumsum(0)
    return owners, order[shifts[owners] + torch.arange(len(owners))]


def summed_by_slot(values: Tensor, slots: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, slots, values)


def elements_at(dense: Tensor, indices: Tensor, rank: int) -> Tensor:
    """Those of `dense`, broadcast to `rank` dimensions. Expanding it would give it a gradient of full size."""
    lined = dense.reshape((1,) * (rank - dense.dim()) + tuple(dense.shape))
    if not len(indices):
        return lined[None]
    rows = zip(indices.unbind(0), lined.shape, strict=False)
    return lined[tuple(row * 0 if size == 1 else row for row, size in rows)]


def add_at_(dense: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    if not len(indices):
        return dense.add_(values.sum(0))
    if len(indices) == 1:
        return dense.index_add_(0, indices[0], values)
    return dense.index_put_(indices.unbind(0), values, accumulate=True)


def wrap_dim(dim: int, rank: int) -> int:
    count = max(rank, 1)
    if not -count <= dim < count:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], but got {dim})"
        )
    return dim % count
