"""`torch.linalg`. Its ops are declared in borch.ts, and found there when first used."""

from ._core.errors import LinAlgError as LinAlgError
from ._core.forwarding import forward_module

__getattr__, __dir__ = forward_module(globals(), "linalg")
