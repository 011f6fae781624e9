"""The settings of `torch` that a process inherits when it starts, and changes only for itself."""

from typing import Any, NamedTuple

import torch

from .._core.forwarding import runtime


class Modes(NamedTuple):
    records_grad: bool
    autocast_dtype: Any
    default_dtype: Any
    default_device: Any


def present() -> Modes:
    lower = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
    return Modes(torch.is_grad_enabled(), lower, torch.get_default_dtype(), torch.get_default_device())


def exchange(modes: Modes) -> Modes:
    """Sets them, and returns what they were."""
    if (old := present()) != modes:
        runtime.swap_grad_mode(modes.records_grad)
        runtime.set_autocast_dtype(modes.autocast_dtype)
        torch.set_default_dtype(modes.default_dtype)
        runtime.swap_default_device(modes.default_device)
    return old
