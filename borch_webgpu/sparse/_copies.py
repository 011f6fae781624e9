"""Questions about a sparse tensor's shape and dtype, and copies of it."""

import functools
from typing import Any

import torch

from .._tensor import Tensor
from ._conversion import empty
from ._dispatch import handles, unsupported
from ._tensor import SparseTensor

_QUESTIONS = (
    "dim ndim ndimension size numel nelement element_size itemsize is_floating_point is_complex is_signed"
)
_CONVERSIONS = "to type_as cpu bool byte char short int long half bfloat16 float double"


def _stand_in(value: Any) -> Any:
    """A dense tensor of one element in memory, with the shape and dtype of a sparse one."""
    return value._entries.new_empty(()).expand(value.shape) if isinstance(value, SparseTensor) else value


def _answer(name: str, input: SparseTensor, *args: Any, **keywords: Any) -> Any:
    member = getattr(_stand_in(input), name)
    return member(*args, **keywords) if callable(member) else member


def _converted(name: str, input: Tensor, *args: Any, **keywords: Any) -> Tensor:
    args = tuple(map(_stand_in, args))
    keywords = {key: _stand_in(value) for key, value in keywords.items()}
    if not isinstance(input, SparseTensor):
        return getattr(input, name)(*args, **keywords)
    sample = input._entries.new_empty(0)
    converted = getattr(sample, name)(*args, **keywords)
    dtype = converted.dtype
    if converted is sample:
        return input
    return input._mapped(lambda values: values.to(dtype, copy=True), "ToCopyBackward0")


for _name in _QUESTIONS.split():
    handles(_name)(functools.partial(_answer, _name))
for _name in _CONVERSIONS.split():
    handles(_name, mixed=True)(functools.partial(_converted, _name))


@handles("is_contiguous", "retains_grad")
def _never(input: SparseTensor) -> bool:
    return False


@handles("detach")
def detach(input: SparseTensor) -> Tensor:
    return input._with_values(input._values())


@handles("detach_")
def detach_(input: SparseTensor) -> Tensor:
    input._entries = torch.keep_alive(input._values())
    input._token = input._blanks = None
    return input


@handles("clone")
def clone(input: SparseTensor, *, memory_format: Any = None) -> SparseTensor:
    twin = input._mapped(torch.clone, "CloneBackward0")
    twin._index = torch.keep_alive(input._index.clone())
    return twin


@handles("copy_", mixed=True)
def copy_(input: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if not (isinstance(input, SparseTensor) and isinstance(src, SparseTensor)):
        raise RuntimeError("copy_() between dense and sparse Tensors is not implemented!")
    if input.shape != src.shape:
        raise unsupported("`copy_` from another shape")
    return input._become(clone(src).to(input.dtype))


@handles("zeros_like")
def zeros_like(
    input: SparseTensor,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    memory_format: Any = None,
) -> Tensor:
    if layout is torch.strided:
        return torch.zeros(
            input.shape, dtype=dtype or input.dtype, device=device, requires_grad=requires_grad
        )
    return empty(input.shape, dtype or input.dtype, input.sparse_dim()).requires_grad_(requires_grad)


@handles("zero_")
def zero_(input: SparseTensor) -> Tensor:
    return input._become(empty(input.shape, input.dtype, input.sparse_dim()))
