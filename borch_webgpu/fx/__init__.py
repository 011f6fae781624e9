"""Graph capture needs PyTorch's compiler, but code may be marked for it."""

from typing import Any

from .._submodules import load_on_use

__getattr__ = load_on_use(__name__)


def wrap(fn_or_name: Any) -> Any:
    """Keeps a function whole in a captured graph. A direct call is as it was."""
    return fn_or_name
