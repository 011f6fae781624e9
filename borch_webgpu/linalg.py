"""`torch.linalg`. Its ops are declared in borch.ts, and found there when first used."""

import typing as _typing

from ._core.errors import LinAlgError as LinAlgError
from ._core.forwarding import forward_module

if _typing.TYPE_CHECKING:
    from _borch_ops.linalg import *  # noqa: F403
else:
    __getattr__, __dir__ = forward_module(globals(), "linalg")
