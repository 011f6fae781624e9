"""The operators that `torch.library.custom_op` made, as `torch.ops.namespace.name`."""

from typing import Any

from .._submodules import load_on_use
from ..library import _defined


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if (op := _defined.get(f"{self._name}::{name}")) is None:
            raise AttributeError(f"'_OpNamespace' '{self._name}' object has no attribute '{name}'")
        return op


def _namespace(name: str) -> _Namespace:
    if name.startswith("__"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return _Namespace(name)


__getattr__ = load_on_use(__name__, _namespace)
