"""Small pictures for notebooks, with nothing to download. They work in desktop Jupyter too.

Each function takes tensors, arrays or lists, and returns a `Figure` that shows itself in a cell.
"""

from .charts import lines, scatter
from .curve import Curve
from .grids import heatmap, images
from .svg import Figure

__all__ = ["Curve", "Figure", "heatmap", "images", "lines", "scatter"]
