"""How sparse tensors print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch

from .. import _printing as dense
from .._tensor import Tensor

if TYPE_CHECKING:
    from ._tensor import SparseTensor

_INDENT = " " * len("tensor(")


def _part(name: str, tensor: Tensor) -> str:
    opening = f"{name}=tensor("
    if not tensor.numel():
        return f"{opening}[], size={tuple(tensor.shape)})"
    return f"{opening}{dense._Grid(tensor).text(len(_INDENT + opening))})"


def _suffixes(tensor: "SparseTensor") -> Iterator[str]:
    yield f"nnz={tensor._nnz()}"
    if tensor.dtype not in (torch.get_default_dtype(), torch.int64, torch.bool, (torch.empty(0) * 1j).dtype):
        yield f"dtype={tensor.dtype}"
    yield f"layout={tensor.layout}"
    if tensor.grad_fn is not None:
        yield f"grad_fn=<{type(tensor.grad_fn).__name__}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def show(tensor: "SparseTensor") -> str:
    lines = [_part("indices", tensor._indices()), _part("values", tensor._values())]
    lines.append(f"size={tuple(tensor.shape)}")
    for suffix in _suffixes(tensor):
        if len(f"{_INDENT}{lines[-1]}, {suffix}") > dense._options.linewidth:
            lines.append(suffix)
        else:
            lines[-1] += f", {suffix}"
    return "tensor(" + f",\n{_INDENT}".join(lines) + ")"
