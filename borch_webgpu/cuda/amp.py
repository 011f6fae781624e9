"""The older spelling of `torch.amp`."""

import functools

from .. import amp
from ..amp import GradScaler, custom_bwd, custom_fwd

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

autocast = functools.partial(amp.autocast, "cuda")
