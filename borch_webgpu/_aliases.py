"""Makes `borch_webgpu` and its submodules other names for the modules loaded as `torch`.

The package is loaded under PyTorch's name so that classes print and pickle as PyTorch's do.
"""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

ALIAS = "borch_webgpu"


class _AliasFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != ALIAS or not importlib.util.find_spec(name.replace(ALIAS, "torch", 1)):
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__name__.replace(ALIAS, "torch", 1))


def install() -> None:
    sys.meta_path.insert(0, _AliasFinder())
