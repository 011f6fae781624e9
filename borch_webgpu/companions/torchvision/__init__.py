"""torchvision's data sets, transforms and models, composed over `torch` and Pillow."""

import importlib as _importlib
import typing as _typing
from types import ModuleType as _ModuleType

if _typing.TYPE_CHECKING:
    from . import datasets, io, models, ops, transforms, tv_tensors, utils

__version__ = "0.29.1+borch"
__all__ = ["datasets", "io", "models", "ops", "transforms", "tv_tensors", "utils"]


def __getattr__(name: str) -> _ModuleType:
    # Submodules load when first used, which keeps `import torchvision` quick.
    if name in __all__:
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module 'torchvision' has no attribute '{name}': here it has {', '.join(__all__)}")


def __dir__() -> list[str]:
    return __all__


def disable_beta_transforms_warning() -> None:
    """Older tutorials call this. There is no such warning any more."""
