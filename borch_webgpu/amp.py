"""Mixed precision. WebGPU computes in float32, so these leave every op and every gradient as it is."""

import contextlib
from typing import Any, Self

from ._core.types import DTYPES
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


class GradScaler:
    """Always disabled, as on a machine with no CUDA: float32 gradients need no scaling."""

    def __init__(self, *args: Any, **options: Any) -> None:
        pass

    def scale(self, outputs: Any) -> Any:
        return outputs

    def unscale_(self, optimizer: Any) -> None:
        pass

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: Any = None) -> None:
        pass

    def get_scale(self) -> float:
        return 1.0

    def is_enabled(self) -> bool:
        return False

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass
