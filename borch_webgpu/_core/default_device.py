"""The device of tensors that are made from nothing. The runtime holds it, and each task has its own blocks."""

from contextvars import ContextVar
from typing import Any

from .forwarding import runtime
from .types import CPU, device

_outside = ContextVar[tuple[device, ...]]("outside", default=())
"""The default outside each open `with torch.device(...)`, the outermost first."""


def get_default_device() -> device:
    return runtime.swap_default_device(None)


def set_default_device(device: Any) -> None:
    """A block of `with torch.device(...)` that is open keeps its own device until it ends."""
    wanted = runtime.device_named(CPU if device is None else device)
    if outside := _outside.get():
        _outside.set((wanted, *outside[1:]))
    else:
        runtime.swap_default_device(wanted)


def enter(wanted: device) -> None:
    _outside.set((*_outside.get(), runtime.swap_default_device(wanted)))


def leave() -> None:
    *outer, before = _outside.get()
    _outside.set(tuple(outer))
    runtime.swap_default_device(before)
