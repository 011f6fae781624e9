"""Pillow's modules, each imported at its first use, so that work on tensors alone never fetches Pillow."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image, ImageChops, ImageEnhance, ImageOps, ImageSequence

__all__ = ["Image", "ImageChops", "ImageEnhance", "ImageOps", "ImageSequence"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = globals()[name] = importlib.import_module(f"PIL.{name}")
    return module


def is_image(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)
