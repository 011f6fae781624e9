"""Settings that tune PyTorch's speed, on which no answer depends, and its defaults."""

from typing import Any

from ._core.default_device import get_default_device, set_default_device
from ._tensor import Tensor

__all__ = [
    "get_default_device",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "get_num_threads",
    "set_default_device",
    "set_default_tensor_type",
    "set_float32_matmul_precision",
    "set_num_interop_threads",
    "set_num_threads",
]

_state = {"precision": "highest"}


def set_float32_matmul_precision(precision: str) -> None:
    _state["precision"] = precision


def get_float32_matmul_precision() -> str:
    return _state["precision"]


def set_num_threads(count: int, /) -> None:
    """Python has one thread here, whatever is asked."""


def get_num_threads() -> int:
    return 1


set_num_interop_threads, get_num_interop_threads = set_num_threads, get_num_threads


def set_default_tensor_type(t: Any, /) -> None:
    from . import set_default_dtype

    set_default_dtype(Tensor().type(t).dtype)
