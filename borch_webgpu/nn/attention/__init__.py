"""The choice of PyTorch's attention kernel. The runtime has its own, so the choice changes nothing."""

import contextlib
import enum
from collections.abc import Iterator
from typing import Any

from ..._submodules import load_on_use

__getattr__ = load_on_use(__name__)

SDPBackend = enum.Enum("SDPBackend", "MATH FLASH_ATTENTION EFFICIENT_ATTENTION CUDNN_ATTENTION", start=0)


@contextlib.contextmanager
def sdpa_kernel(backends: Any, set_priority: bool = False) -> Iterator[None]:
    yield
