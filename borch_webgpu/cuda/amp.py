"""The older spelling of `torch.amp`."""

import functools
from typing import Any

from .. import amp
from ..amp import custom_bwd, custom_fwd

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

autocast = functools.partial(amp.autocast, "cuda")


class GradScaler(amp.GradScaler):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__("cuda", *args, **options)
