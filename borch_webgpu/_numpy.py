"""Sharing memory with NumPy. It is imported only once an array is in play."""

import array
import weakref
from typing import Any

import numpy as np

from . import is_grad_enabled
from ._core.forwarding import runtime
from ._core.handles import Lent, Memory, collect_returned
from ._core.types import DTYPES
from ._core.types import dtype as DType
from ._tensor import Tensor


def _dtype_name(values: Any) -> str:
    if values.dtype.name not in DTYPES:
        supported = ", ".join(name for name in DTYPES if name != "bfloat16")
        raise TypeError(
            f"can't convert np.ndarray of type numpy.{values.dtype.type.__name__}. "
            f"The only supported types are: {supported}. Convert the array with .astype() first."
        )
    return str(values.dtype.name)


def _memory_of(values: Any) -> Memory:
    if not values.size:
        # An empty array's address need not be aligned.
        return Memory(0, 0, values)
    last = sum((size - 1) * stride for size, stride in zip(values.shape, values.strides, strict=True))
    return Memory(values.__array_interface__["data"][0], last + values.itemsize, values)


def copy_of_array(data: Any, dtype: DType | None = None) -> Tensor:
    values = np.asarray(data)
    # Token files are often uint16, which no tensor has here: they can only be converted.
    if dtype is not None and values.dtype.kind == "u" and values.dtype.name not in DTYPES:
        values = values.astype("float64" if dtype.is_floating_point else "int64")
    name = _dtype_name(values)
    values = np.require(values, dtype=name, requirements=["C", "A"])
    copied = runtime.from_memory(_memory_of(values), name, values.shape)
    return copied.to(dtype) if dtype else copied


def tensor_over(values: Any) -> Tensor:
    if not isinstance(values, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(values).__name__})")
    name = _dtype_name(values)
    if any(stride < 0 and size > 1 for size, stride in zip(values.shape, values.strides, strict=True)):
        raise ValueError(
            "At least one stride in the given numpy array is negative, and tensors with negative strides are "
            "not currently supported. (You can probably work around this by making a "
            "copy of your array with array.copy().)"
        )
    if (
        not values.dtype.isnative
        or not values.flags.aligned
        or any(stride % values.itemsize for stride in values.strides)
    ):
        raise ValueError(
            "given numpy array is not aligned, or not in native byte order. Pass array.copy() instead."
        )
    strides = [abs(stride) // values.itemsize for stride in values.strides]
    memory = _memory_of(values)
    root = np.lib.stride_tricks.as_strided(values, (memory.length // values.itemsize,), (values.itemsize,))
    return runtime.share_memory(memory, Lent(lambda: root), name, values.shape, strides)


def _unpin(loan: Lent, _memory: Memory) -> None:
    runtime.unpin(loan)
    collect_returned()


def _pinned_root(tensor: Tensor) -> Any:
    """A flat array over the whole storage, which stays pinned until that array is gone."""
    owner: Any = runtime.pin_owner(tensor)
    if owner is not None:
        return owner()
    # Doubles, so that the bytes are aligned for every dtype.
    length = runtime.storage_length(tensor) * tensor.dtype.itemsize
    backing = array.array("d", [0.0]) * (length // 8 + 1)
    memory = Memory(backing.buffer_info()[0], length, backing)
    root = np.frombuffer(backing, dtype=np.uint8, count=length)
    loan = Lent(weakref.ref(root))
    runtime.pin(tensor, memory, loan)
    weakref.finalize(root, _unpin, loan, memory)
    return root


def array_over(tensor: Tensor) -> Any:
    if tensor.requires_grad and is_grad_enabled():
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    if tensor.dtype is DTYPES["bfloat16"]:
        raise TypeError("Got unsupported ScalarType BFloat16")
    name, size = tensor.dtype._name, tensor.dtype.itemsize
    if tensor.numel() == 0:
        return np.empty(tensor.shape, dtype=name)
    strides = [stride * size for stride in tensor.stride()]
    return np.ndarray(tensor.shape, name, _pinned_root(tensor), tensor.storage_offset() * size, strides)
