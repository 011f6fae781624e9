"""The switches of `torch.compile` that scripts set."""

from types import SimpleNamespace

from ..compiler import disable, is_compiling, reset
from .eval_frame import OptimizedModule

__all__ = ["OptimizedModule", "config", "disable", "is_compiling", "reset"]

config = SimpleNamespace(suppress_errors=False, verbose=False, cache_size_limit=8)
