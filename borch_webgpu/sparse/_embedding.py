"""Embeddings whose table gets a sparse gradient, which costs only the rows that were looked up."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .._core.forwarding import find, runtime
from .._tensor import Tensor
from ..autograd.function import Function
from ._gradients import accumulate
from ._tensor import SparseTensor

_dense_embedding: Any = find("F", "embedding")
_dense_bag: Any = find("F", "embedding_bag")


def _absorb_sparse_gradient(weight: Tensor) -> None:
    """Runs once the runtime has added a dense term to `weight.grad`, as for tied weights."""
    if (sparse := weight._sparse_grad) is not None:
        dense = runtime.grad_of(weight, None)
        weight.grad = sparse if dense is None else dense + sparse


def _hooks_of(weight: Tensor) -> set[Any]:
    return {hook for table in (weight._hook_tables or {}).values() for hook in table.values()}


class _Lookup(NamedTuple):
    witness: Tensor
    weight: "weakref.ref[Tensor]"
    indices: Tensor
    padding_idx: int | None
    scale_grad_by_freq: bool


class _Diversion(Function):
    """Takes the gradient of the rows before the runtime spreads it over a whole table.

    A leaf's gradient is added up before any other node runs, so `witness` has one exactly if this pass fills
    `.grad`. One that does not, such as `autograd.grad`, gets the dense gradient, and so do the user's hooks.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, lookup: _Lookup) -> Tensor:
        ctx.lookup = lookup
        return rows.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        witness, reference, indices, padding, scales = ctx.lookup
        if scales:
            raise RuntimeError("embedding_backward: scale_grad_by_freq not supported with sparse gradients")
        fills, witness.grad, weight = witness.grad is not None, None, reference()
        if not fills or weight is None or not weight.requires_grad or len(_hooks_of(weight)) > 1:
            return gradient, None
        values = gradient.clone(memory_format=torch.contiguous_format).view(len(indices), weight.shape[1])
        if padding is not None:
            kept = indices != padding % len(weight)
            indices, values = indices[kept], values[kept]
        accumulate(weight, SparseTensor(indices[None], values, weight.shape))
        return None, None


def _embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = True,
) -> Tensor:
    rows = _dense_embedding(input, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq)
    if not (rows.requires_grad and weight.is_leaf):
        return rows
    if _absorb_sparse_gradient not in _hooks_of(weight):
        weight.register_post_accumulate_grad_hook(_absorb_sparse_gradient)
    witness = torch.keep_alive(torch.zeros((), dtype=weight.dtype, requires_grad=True))
    indices = torch.keep_alive(input.flatten().to(torch.int64, copy=True))
    lookup = _Lookup(witness, weakref.ref(weight), indices, padding_idx, scale_grad_by_freq)
    diverted = _Diversion.apply(rows, lookup)
    return runtime.name_grad_fn(diverted + witness, "EmbeddingBackward0")


def _embedding_of_table(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = True,
) -> Tensor:
    padding = None if padding_idx < 0 else padding_idx
    return _embedding(indices, weight, padding, scale_grad_by_freq=scale_grad_by_freq)


def _embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = True,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    if mode == "max":
        raise ValueError("max mode does not support sparse weights")
    # The rows that were looked up are the table that is pooled from, with one more for padding.
    rows = _embedding(input.flatten(), weight, padding_idx, max_norm, norm_type, scale_grad_by_freq)
    places, spare = torch.arange(len(rows)).view(input.shape), None
    if padding_idx is not None:
        spare = len(rows)
        places = places.masked_fill(input == padding_idx % len(weight), spare)
        rows = torch.cat([rows, rows.new_zeros(1, rows.shape[1])])
    options = per_sample_weights, include_last_offset, spare
    return _dense_bag(places, rows, offsets, None, 2, False, mode, False, *options)


def _with_sparse_form(surface: str, name: str, position: int, form: Callable[..., Tensor]) -> Any:
    """The runtime's op, except that `form` answers if the argument `sparse`, at `position`, is true."""

    def forwarded(*args: Any, **keywords: Any) -> Any:
        if args[position] if len(args) > position else keywords.get("sparse"):
            return form(*args, **keywords)
        return dense(*args, **keywords)

    dense: Any = find(surface, name, known_as=forwarded)
    return functools.update_wrapper(forwarded, dense)


embedding = _with_sparse_form("F", "embedding", 6, _embedding)
embedding_bag = _with_sparse_form("F", "embedding_bag", 7, _embedding_bag)
embedding_of_table = _with_sparse_form("torch", "embedding", 4, _embedding_of_table)
