"""Tensors as row-major bytes, which is how image files and checkpoints hold them."""

import array
from collections.abc import Sequence

from ._core.forwarding import runtime
from ._core.handles import Memory
from ._core.types import dtype as DType
from ._tensor import Tensor


def memory_of(data: bytes | bytearray | memoryview) -> Memory:
    """A copy of `data` that the runtime can read."""
    copy = array.array("B")
    copy.frombytes(data)
    return Memory.of(copy)


def from_bytes(data: bytes | bytearray | memoryview, dtype: DType, shape: Sequence[int]) -> Tensor:
    return runtime.from_memory(memory_of(data), dtype, tuple(shape))


def to_bytes(tensor: Tensor) -> bytes:
    raw = array.array("B", [0]) * (tensor.numel() * tensor.dtype.itemsize)
    runtime.to_memory(tensor, Memory.of(raw))
    return raw.tobytes()
