"""A live curve for training, and four pictures in one call each. They work in desktop Jupyter too.

Each function takes tensors, arrays or lists, and returns a `Figure` that shows itself in a cell.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .curve import Curve
from .svg import Figure

if TYPE_CHECKING:
    from .charts import lines, scatter
    from .grids import images
    from .heat_map import heatmap

__all__ = ["Curve", "Figure", "heatmap", "images", "lines", "scatter"]

# These load matplotlib or NumPy, which a program that wants only `Curve` should not wait for.
_LAZY = {"lines": ".charts", "scatter": ".charts", "heatmap": ".heat_map", "images": ".grids"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
