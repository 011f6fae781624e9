"""Ops that make, convert, reshape, cut and join tensors."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor

from ..extents import is_dynamic
from ..graph import Value
from ..traced import leaves
from .table import (
    along,
    axis,
    cast,
    integers,
    listed,
    node,
    opset,
    plain,
    require,
    rule,
    traced,
    typed,
    widened,
)

_END = 2**63 - 1

rule("clone contiguous detach positive")(lambda input: input)
rule("to")(lambda input, dtype, *, copy=False: input)
rule("bool byte char short int long half float double")(lambda input: input)


def _filled(out: Tensor, shape: Value, value: Any) -> Value:
    return node("Expand", typed(value, out.dtype), shape)


def _factories(name: str, value: int) -> None:
    def make(out: Tensor, *sizes: Any, size: Any = (), dtype: Any = None) -> Value:
        return _filled(out, integers(listed(sizes or size)), value)

    rule(name)(make)
    rule(f"new_{name}")(lambda out, input, *sizes, **options: make(out, *sizes, **options))
    rule(f"{name}_like")(lambda out, input, *, dtype=None: _filled(out, node("Shape", input), value))


for _name, _value in (("zeros", 0), ("empty", 0), ("ones", 1)):
    _factories(_name, _value)


@rule("new")
def _new(out: Tensor, input: Tensor, *args: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], (Tensor, list, tuple)) and not isinstance(args[0], torch.Size):
        return _tensor(out, args[0])
    return _filled(out, integers(listed(args) or [0]), 0)


rule("full")(lambda out, size, fill_value, *, dtype=None: _filled(out, integers(size), fill_value))
rule("new_full")(lambda out, input, size, fill_value, *, dtype=None: _filled(out, integers(size), fill_value))
rule("full_like")(
    lambda out, input, fill_value, *, dtype=None: _filled(out, node("Shape", input), fill_value)
)
rule("fill")(lambda out, input, value: _filled(out, node("Shape", input), value))
rule("zero")(lambda out, input: _filled(out, node("Shape", input), 0))
rule("copy")(lambda out, input, src: _filled(out, node("Shape", input), src))
rule("scalar_tensor")(lambda out, s, *, dtype=None: typed(s, out.dtype))


def _blank_tensor(data: Any, *, dtype: Any = None) -> Tensor:
    """`torch.tensor` would ask for the values of the tensors in a list."""
    if isinstance(data, (list, tuple)) and any(isinstance(leaf, Tensor) for leaf in leaves(data)):
        return torch.stack([_blank_tensor(part, dtype=dtype) for part in data])
    return torch.tensor(data, dtype=dtype)


@rule("tensor", stand_in=_blank_tensor)
def _tensor(out: Tensor, data: Any, *, dtype: Any = None) -> Any:
    if not isinstance(data, (list, tuple)):
        return typed(data, out.dtype)
    require(all(not isinstance(part, Tensor) or part.ndim == 0 for part in data), "a list of such tensors")
    return node("Concat", *(along("Unsqueeze", _tensor(out, part), [0]) for part in data), axis=0)


@rule("new_tensor", stand_in=lambda input, data, dtype=None: _blank_tensor(data, dtype=dtype or input.dtype))
def _new_tensor(out: Tensor, input: Tensor, data: Any, *, dtype: Any = None) -> Any:
    return _tensor(out, data)


@rule("arange")
def _arange(out: Tensor, start: Any = 0, end: Any = None, step: Any = 1, *, dtype: Any = None) -> Value:
    bounds = (0, start, step) if end is None else (start, end, step)
    if all(isinstance(bound, int) for bound in bounds):
        return cast(node("Range", *(typed(bound, torch.int64) for bound in bounds)), torch.int64, out.dtype)
    return cast(node("Range", *(typed(bound, torch.float64) for bound in bounds)), torch.float64, out.dtype)


@rule("linspace")
def _linspace(start: Any, end: Any, steps: Any, *, dtype: Any = None) -> Tensor:
    places = torch.arange(steps, dtype=torch.float64)
    return start + places / places[-1].clamp(min=1) * (end - start)


@rule("eye")
def _eye(n: Any, m: Any = None, *, dtype: Any = None) -> Tensor:
    return torch.arange(n)[:, None] == torch.arange(n if m is None else m)


def _triangle(input: Tensor, diagonal: Any, upper: bool) -> Any:
    if opset() >= 14:
        dtype = widened(input.dtype)
        kept = node("Trilu", typed(input, dtype), typed(diagonal, torch.int64), upper=int(upper))
        return cast(kept, dtype, input.dtype)
    offsets = traced(torch.arange, input.shape[-1]) - traced(torch.arange, input.shape[-2])[:, None]
    return input.masked_fill(offsets < diagonal if upper else offsets > diagonal, 0)


rule("tril")(lambda input, diagonal=0: _triangle(input, diagonal, False))
rule("triu")(lambda input, diagonal=0: _triangle(input, diagonal, True))


def _blank_view(input: Tensor, *sizes: Any, **named: Any) -> Tensor:
    """A graph has no strides, so no view fails for them."""
    given = [*sizes, *named.values()]
    require(not isinstance(given[0], torch.dtype), "a view as another dtype")
    return input.reshape(*given)


@rule("view reshape", stand_in=_blank_view)
def _reshape(input: Tensor, *sizes: Any, shape: Any = (), size: Any = ()) -> Value:
    wanted = listed(sizes or shape or size)
    fixed = [int(one) for one in wanted if not is_dynamic(one)]
    # To ONNX, a size of 0 means the input's.
    require(0 not in fixed, "a shape with no elements")
    if len(fixed) == len(wanted) - 1 and -1 not in fixed:
        wanted = [-1 if is_dynamic(one) else one for one in wanted]
    return node("Reshape", input, integers(wanted))


rule("view_as reshape_as", stand_in=Tensor.reshape_as)(lambda input, other: input.reshape(other.shape))
rule("ravel")(lambda input: input.reshape(-1))


@rule("flatten")
def _flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Any:
    start, end = axis(start_dim, input.ndim), axis(end_dim, input.ndim) + 1
    if (start, end) == (1, input.ndim):
        return node("Flatten", input, axis=1)
    shape = input.shape
    return input.reshape([*shape[:start], math.prod(shape[start:end]), *shape[end:]])


@rule("unflatten")
def _unflatten(input: Tensor, dim: int, sizes: Any) -> Tensor:
    dim = axis(dim, input.ndim)
    return input.reshape([*input.shape[:dim], *sizes, *input.shape[dim + 1 :]])


@rule("unsqueeze")
def _unsqueeze(input: Tensor, dim: int) -> Value:
    return along("Unsqueeze", input, [axis(dim, input.ndim + 1)])


@rule("squeeze")
def _squeeze(input: Tensor, *dims: Any, dim: Any = None) -> Any:
    asked = listed(dims or dim) if dims or dim is not None else range(input.ndim)
    ones = sorted(axis(one, input.ndim) for one in asked if input.ndim and input.shape[one] == 1)
    return along("Squeeze", input, ones) if ones else input


@rule("permute")
def _permute(input: Tensor, *order: Any, dims: Any = ()) -> Any:
    perm = [axis(dim, input.ndim) for dim in listed(order or dims)]
    return input if perm == sorted(perm) else node("Transpose", input, perm=perm)


@rule("transpose swapdims swapaxes")
def _transpose(input: Tensor, dim0: int, dim1: int) -> Any:
    order = list(range(input.ndim))
    if order:
        order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(input, order)


rule("t T")(lambda input: _permute(input, range(input.ndim)[::-1]))
rule("mT")(lambda input: _transpose(input, -2, -1))


@rule("movedim moveaxis")
def _movedim(input: Tensor, source: Any, destination: Any) -> Any:
    sources, places = ([axis(dim, input.ndim) for dim in listed(dims)] for dims in (source, destination))
    order = [dim for dim in range(input.ndim) if dim not in sources]
    for place, dim in sorted(zip(places, sources, strict=True)):
        order.insert(place, dim)
    return _permute(input, order)


@rule("expand broadcast_to")
def _expand(input: Tensor, *sizes: Any, size: Any = ()) -> Value:
    wanted = [one if is_dynamic(one) or one != -1 else 1 for one in listed(sizes or size)]
    return node("Expand", input, integers(wanted))


rule("expand_as")(lambda input, other: node("Expand", input, node("Shape", other)))


@rule(
    "broadcast_tensors",
    stand_in=lambda *tensors: torch.broadcast_tensors(*(one.to("meta") for one in tensors)),
)
def _broadcast_tensors(out: Any, *tensors: Tensor) -> list[Value]:
    whole: Any = tensors[0]
    for tensor in tensors[1:]:
        whole = node("Expand", whole, node("Shape", tensor))
    return [node("Expand", tensor, node("Shape", whole)) for tensor in tensors]


@rule("meshgrid")
def _meshgrid(*given: Any, indexing: str | None = None) -> Any:
    tensors = listed(given)
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    shapes = ([-1 if place == dim else 1 for place in range(len(dims))] for dim in dims)
    return torch.broadcast_tensors(*map(torch.reshape, tensors, shapes))


@rule("repeat tile")
def _repeat(input: Tensor, *counts: Any, repeats: Any = (), dims: Any = ()) -> Value:
    times = listed(counts or repeats or dims)
    times = [1] * (input.ndim - len(times)) + times
    return node("Tile", input[(None,) * (len(times) - input.ndim)], integers(times))


@rule("repeat_interleave")
def _repeat_interleave(
    input: Tensor, repeats: Any, dim: int | None = None, *, output_size: Any = None
) -> Tensor:
    require(not isinstance(repeats, Tensor), "a tensor of repeats")
    input, dim = (input.reshape(-1), 0) if dim is None else (input, axis(dim, input.ndim))
    sizes = [-1] * (input.ndim + 1)
    sizes[dim + 1] = repeats
    return input.unsqueeze(dim + 1).expand(sizes).flatten(dim, dim + 1)


@rule("cat concat concatenate")
def _cat(out: Tensor, tensors: list[Tensor], dim: int = 0) -> Value:
    # An empty vector joins tensors of any rank.
    parts = [typed(tensor, out.dtype) for tensor in tensors if tensor.ndim == out.ndim]
    return node("Concat", *parts, axis=axis(dim, out.ndim))


rule("stack")(lambda tensors, dim=0: torch.cat([traced(torch.unsqueeze, one, dim) for one in tensors], dim))
rule("hstack")(lambda tensors: torch.cat(_of_rank(1, tensors), 1 if tensors[0].ndim > 1 else 0))
rule("vstack")(lambda tensors: torch.cat(_of_rank(2, tensors)))


def _of_rank(least: int, tensors: list[Tensor]) -> list[Tensor]:
    return [tensor[(None,) * (least - tensor.ndim)] for tensor in tensors]


def sliced(input: Tensor, dims: list[int], starts: list[Any], ends: list[Any], steps: list[Any]) -> Value:
    """An end that is None is the tensor's."""
    for dim, *bounds in zip(dims, starts, ends, strict=True):
        # Above a bound the result's size stands still, and it would pass for static if no probe fell below.
        size: Any = input.shape[dim]
        for bound in bounds if is_dynamic(size) else ():
            if type(bound) is int and abs(bound) not in (0, 1, _END):
                size.probe_around(abs(bound))
    ends = [_END if end is None else end for end in ends]
    return node("Slice", input, *map(integers, (starts, ends, dims, steps)))


@rule("narrow")
def _narrow(input: Tensor, dim: int, start: Any, length: Any) -> Value:
    start = start + input.shape[dim] if start < 0 else start
    return sliced(input, [axis(dim, input.ndim)], [start], [start + length], [1])


@rule("select")
def _select(input: Tensor, dim: int, index: Any) -> Value:
    return node("Gather", input, typed(index, torch.int64), axis=axis(dim, input.ndim))


rule("unbind")(lambda out, input, dim=0: [_select(input, dim, place) for place in range(len(out))])


def _cut(input: Tensor, dim: int, ends: list[Any]) -> list[Value]:
    dims = [axis(dim, input.ndim)]
    return [sliced(input, dims, [start], [end], [1]) for start, end in itertools.pairwise([0, *ends])]


@rule("split")
def _split(out: Any, input: Tensor, split_size_or_sections: Any, dim: int = 0) -> list[Value]:
    return _cut(input, dim, list(itertools.accumulate(listed(split_size_or_sections, len(out)))))


rule("split_with_sizes")(lambda out, input, split_sizes, dim=0: _split(out, input, split_sizes, dim))
rule("chunk")(lambda out, input, chunks, dim=0: _split(out, input, -(-input.shape[dim] // chunks), dim))


@rule("flip")
def _flip(input: Tensor, *given: Any, dims: Any = ()) -> Any:
    axes = [axis(dim, input.ndim) for dim in listed(given or dims)]
    count = len(axes)
    return sliced(input, axes, [-1] * count, [-_END] * count, [-1] * count) if count and input.ndim else input


@rule("roll")
def _roll(input: Tensor, shifts: Any, dims: Any = None) -> Tensor:
    if dims is None:
        return input.reshape(-1).roll(shifts, 0).reshape(input.shape)
    for shift, dim in zip(listed(shifts), listed(dims), strict=True):
        size = input.shape[dim]
        input = input.index_select(dim, (torch.arange(size) - shift) % size)
    return input


@rule("unfold")
def _unfold(input: Tensor, dimension: int, size: Any, step: Any) -> Tensor:
    dim = axis(dimension, input.ndim)
    places = torch.arange(0, input.shape[dim] - size + 1, step)[:, None] + torch.arange(size)
    return input[(slice(None),) * dim + (places,)].movedim(dim + 1, -1)


@rule("pad")
def _pad(input: Tensor, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    pairs = list(zip(pad[::2], pad[1::2], strict=True))
    if mode == "circular":
        for dim, (before, after) in enumerate(pairs, 1):
            size = input.shape[-dim]
            input = input.index_select(-dim, torch.arange(-before, size + after) % size)
        return input
    require(mode == "constant" or min(plain(pad)) >= 0, f"negative padding in {mode} mode")
    pairs = [(0, 0)] * (input.ndim - len(pairs)) + pairs[::-1]
    pads = integers([pair[side] for side in (0, 1) for pair in pairs])
    dtype = widened(input.dtype)
    filling = [typed(value or 0, dtype)] if mode == "constant" else []
    padded = node("Pad", typed(input, dtype), pads, *filling, mode=mode.replace("replicate", "edge"))
    return cast(padded, dtype, input.dtype)
