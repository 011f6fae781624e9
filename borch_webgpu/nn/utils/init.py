"""Modules whose weights the caller will set."""

import inspect
from typing import Any


def skip_init(module_cls: type, *args: Any, device: Any = "cpu", **kwargs: Any) -> Any:
    """A module with arbitrary weights: it is made on the meta device, and then given memory."""
    if "device" not in inspect.signature(module_cls).parameters:
        raise RuntimeError("Module must support a 'device' arg to skip initialization")
    return module_cls(*args, **kwargs, device="meta").to_empty(device=device)
