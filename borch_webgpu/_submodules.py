"""Submodules load when first used, which keeps `import torch` quick."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from ._absent import absent


def load_on_use(package: str, otherwise: Callable[[str], Any] | None = None) -> Callable[[str], Any]:
    """A `__getattr__` for `package` that finds its submodules and its absent names, and else asks `otherwise`."""
    other_name = absent(package, otherwise)

    def get(name: str) -> Any:
        if not name.startswith("__") and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        return other_name(name)

    return get
