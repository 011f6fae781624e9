"""Mixed precision. WebGPU computes in float32, so these leave every op and every gradient as it is."""

import contextlib
from typing import Any, Self

from ._core.types import DTYPES
from ._grad_scaler import GradScaler as GradScaler
from .compiler import disable

custom_fwd = custom_bwd = disable


class autocast(contextlib.ContextDecorator):
    """Ops in this block keep their own dtypes."""

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return False


is_autocast_available = is_autocast_enabled


def get_autocast_dtype(device_type: str) -> Any:
    return DTYPES["bfloat16" if device_type == "cpu" else "float16"]
