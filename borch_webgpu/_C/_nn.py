"""What `Module.to` is built on in PyTorch, and libraries' own `to` methods too."""

from typing import Any

from .._core import types
from .._core.calls import type_name
from .._tensor import Tensor


def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, Any, bool, Any]:
    """The device, dtype, `non_blocking` and memory format that the arguments of `to` ask for."""
    if args and isinstance(args[0], Tensor):
        args = (args[0].device, args[0].dtype, *args[1:])
    elif args and isinstance(args[0], (types.dtype, type)):
        args = (kwargs.pop("device", None), *args)
    return _parsed(*args, **kwargs)


def _parsed(
    device: Any = None, dtype: Any = None, non_blocking: bool = False, *, memory_format: Any = None
) -> tuple[Any, Any, bool, Any]:
    if dtype in types.PYTHON_DTYPES:
        dtype = types.DTYPES[types.PYTHON_DTYPES[dtype]]
    if not isinstance(dtype, types.dtype | None):
        raise TypeError(f"to(): argument 'dtype' must be torch.dtype, not {type_name(dtype)}")
    return None if device is None else types.device(device), dtype, non_blocking, memory_format
