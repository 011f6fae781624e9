"""Submodules load when first used, which keeps `import torch` quick."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any


def load_on_use(package: str, otherwise: Callable[[str], Any] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` for `package` that imports its submodules, and asks `otherwise` for other names."""

    def get(name: str) -> Any:
        if not name.startswith("__") and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        if otherwise is None:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return otherwise(name)

    return get
