"""`tensor[...]`, assignment to it, and the ops that look elements up."""

from typing import Any

import torch
from torch import Tensor
from torch._core.indices import index_items

from ..errors import Unsupported
from ..graph import Value
from ..traced import Traced
from .structure import sliced
from .table import along, axis, node, require, require_opset, rule, traced, typed

_ALL = slice(None)


def _is_mask(item: Any) -> bool:
    return isinstance(item, Tensor) and item.dtype in (torch.bool, torch.uint8)


def _items(index: Any, rank: int) -> list[Any]:
    """With lists as tensors, masks as their places, and `...` spelled out."""
    items: list[Any] = []
    for item in index_items(index):
        require(type(item) is not bool, "True or False as an index")
        item = torch.tensor(item, device="cpu") if isinstance(item, (list, tuple, range)) else item
        if _is_mask(item) and (type(item) is Traced or item.is_meta):
            raise Unsupported(
                "a mask that depends on the inputs picks a varying number of elements. Use `torch.where`."
            )
        items += item.nonzero().unbind(1) if _is_mask(item) else [item]
    missing = [_ALL] * (rank - sum(item is not None and item is not ... for item in items))
    place = next((place for place, item in enumerate(items) if item is ...), len(items))
    return items[:place] + missing + items[place + 1 :]


def _by_numbers(input: Tensor, items: list[Any]) -> Any:
    """Indexing by integers, slices and None."""
    result: Any = input
    used = [item for item in items if item is not None]
    cuts = {
        dim: item
        for dim, item in enumerate(used)
        if isinstance(item, slice) and any(part is not None for part in (item.start, item.stop, item.step))
    }
    if cuts:
        starts = [0 if cut.start is None else cut.start for cut in cuts.values()]
        steps = [1 if cut.step is None else cut.step for cut in cuts.values()]
        result = sliced(result, list(cuts), starts, [cut.stop for cut in cuts.values()], steps)
    for dim, item in reversed(list(enumerate(used))):
        if not isinstance(item, slice):
            result = node("Gather", result, typed(item, torch.int64), axis=dim)
    kept = [item for item in items if item is None or isinstance(item, slice)]
    added = [dim for dim, item in enumerate(kept) if item is None]
    return along("Unsqueeze", result, added) if added else result


def _blank_index(input: Tensor, index: Any) -> Tensor:
    """A meta tensor cannot stand for an integer."""
    items = _items(index, input.ndim)
    return input[
        tuple(0 if isinstance(one, Tensor) and not one.ndim and one.is_meta else one for one in items)
    ]


@rule("__getitem__", stand_in=_blank_index)
def _getitem(input: Tensor, index: Any) -> Any:
    items = _items(index, input.ndim)
    picks = [isinstance(item, Tensor) and item.ndim > 0 for item in items]
    if not any(picks):
        return _by_numbers(input, items)
    source = input[tuple(_ALL if pick else item for item, pick in zip(items, picks, strict=True))]
    # Integers have taken their dimensions away.
    kept = [
        item for item, pick in zip(items, picks, strict=True) if pick or item is None or type(item) is slice
    ]
    tensors = {dim: item.long() for dim, item in enumerate(kept) if isinstance(item, Tensor)}
    dims = list(tensors)
    if len(dims) == 1:
        return node("Gather", source, tensors[dims[0]], axis=dims[0])
    places = torch.stack(torch.broadcast_tensors(*tensors.values()), -1)
    gathered = node("GatherND", source.movedim(dims, list(range(len(dims)))), places)
    if dims[0] == 0 or dims[-1] - dims[0] >= len(dims):
        return gathered
    # Tensors that are side by side leave their dimensions where they were.
    count = places.ndim - 1
    rest = list(range(count, count + source.ndim - len(dims)))
    return node("Transpose", gathered, perm=[*rest[: dims[0]], *range(count), *rest[dims[0] :]])


def _blank_assignment(input: Tensor, index: Any, value: Any) -> None:
    if not _is_mask(index):
        _blank_index(input, index)
    input.copy_(input.new_empty(()))


@rule("__setitem__", stand_in=_blank_assignment)
def _setitem(input: Tensor, index: Any, value: Any) -> Any:
    if _is_mask(index) and getattr(value, "ndim", 0) == 0:
        return input.masked_fill(index.bool()[(..., *[None] * (input.ndim - index.ndim))], value)
    places = traced(torch.arange, input.numel()).reshape(input.shape)[index]
    values = torch.as_tensor(value, dtype=input.dtype)
    while values.ndim > places.ndim:
        values = values[0]
    flat = input.reshape(-1).scatter(
        0, places.reshape(-1), traced(Tensor.expand_as, values, places).reshape(-1)
    )
    return flat.reshape(input.shape)


@rule("F.embedding")
def _embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: Any = None,
    max_norm: Any = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Value:
    require(max_norm is None, "`max_norm`")
    return node("Gather", weight, input, axis=0)


def _blank_bags(input: Tensor, weight: Tensor, offsets: Any = None, *args: Any, **kwargs: Any) -> Tensor:
    """The op itself would read the offsets."""
    return weight.new_empty(len(input if offsets is None else offsets), weight.shape[1])


@rule("F.embedding_bag", stand_in=_blank_bags)
def _embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: Any = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    require(mode != "max" and not include_last_offset, "`mode='max'` or `include_last_offset`")
    words = input.reshape(-1)
    starts = traced(torch.arange, input.shape[0]) * input.shape[1] if offsets is None else offsets
    has_begun = traced(torch.arange, words.shape[0]) >= starts[:, None]
    # A word is in the last bag that has begun by its place.
    members = has_begun & ~torch.cat([has_begun[1:], torch.zeros_like(has_begun[:1])])
    if padding_idx is not None:
        members = members & (words != padding_idx % weight.shape[0])
    shares = members.to(weight.dtype)
    if per_sample_weights is not None:
        shares = shares * per_sample_weights.reshape(-1)
    sums = shares @ torch.nn.functional.embedding(words, weight, max_norm=max_norm)
    return sums if mode == "sum" else sums / members.sum(1, keepdim=True).clamp(min=1)


@rule("index_select")
def _index_select(input: Tensor, dim: int, index: Tensor) -> Value:
    return node("Gather", input, index if index.ndim else index[None], axis=axis(dim, input.ndim))


@rule("gather")
def _gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Value:
    return node("GatherElements", input, index, axis=axis(dim, input.ndim))


@rule("scatter")
def _scatter(input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None) -> Value:
    given = value if src is None else src
    if isinstance(given, Tensor) and given.ndim:
        updates: Any = given[tuple(slice(size) for size in index.shape)]
    else:
        updates = node("Expand", typed(given, input.dtype), node("Shape", index))
    return node("ScatterElements", input, index, updates, axis=axis(dim, input.ndim))


@rule("scatter_add")
def _scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Value:
    require_opset(16)
    updates = src[tuple(slice(size) for size in index.shape)]
    return node("ScatterElements", input, index, updates, axis=axis(dim, input.ndim), reduction="add")


@rule("index_add")
def _index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Value:
    places = index.reshape([-1] + [1] * (input.ndim - 1 - axis(dim, input.ndim)))
    return _scatter_add(input, dim, places.expand_as(source), source * alpha)


@rule("one_hot")
def _one_hot(tensor: Tensor, num_classes: Any = -1) -> Tensor:
    return tensor.unsqueeze(-1) == torch.arange(num_classes)
