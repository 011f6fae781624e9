"""There is no accelerator to pick: tensors on `cpu` already compute on this tab's GPU."""

from typing import Any

import torch

from ._core.forwarding import runtime


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def current_accelerator(check_available: bool = False) -> None:
    return None


def synchronize(device: Any = None) -> None:
    """Waits for the work that is queued on this tab's GPU."""
    runtime.synchronize()


def empty_cache() -> None:
    """Gives the buffers that wait for reuse back to this tab's GPU."""
    torch.empty_cache()
