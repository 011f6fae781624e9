"""Intel's GPUs, as a CPU build of PyTorch has them."""

from .accelerator import device_count, empty_cache, is_available, synchronize
from .cuda import manual_seed

__all__ = ["device_count", "empty_cache", "is_available", "manual_seed", "synchronize"]
