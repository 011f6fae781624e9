"""A matrix as coloured cells."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np

from .paper import finished, paper
from .svg import Figure, as_list, shortened, text_width

MOST_CELLS = 20_000
NOT_FINITE = "#808080"


def _number(value: float, largest: float) -> str:
    """Short enough for a cell, with the same decimals all over the matrix."""
    if not 0.1 <= largest < 100_000 and not isinstance(value, int):
        return f"{value:.1g}"
    decimals = 0 if isinstance(value, int) or largest >= 100 else 1 if largest >= 10 else 2
    return f"{value:.{decimals}f}"


def _name_cells(axes: Any, down: list[str], across: list[str], cell: float) -> None:
    every = 1 if cell >= 11 else math.ceil(30 / cell)
    slanted = max(map(text_width, across)) > cell * every - 4
    turn = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if slanted else {}
    axes.xaxis.tick_top()
    axes.set_xticks(range(0, len(across), every), across[::every], **turn)
    axes.set_yticks(range(0, len(down), every), down[::every])
    axes.grid(False)


def heatmap(
    matrix: Any, rows: Sequence[Any] | None = None, columns: Sequence[Any] | None = None, *, title: str = ""
) -> Figure:
    """Stronger blue for larger values, red for negative ones, and grey for NaN and infinities.

    A small matrix shows its numbers.
    """
    values = as_list(matrix)
    if not values or not all(isinstance(row, list) and row and len(row) == len(values[0]) for row in values):
        raise ValueError("a heat map takes a matrix: rows of numbers, all of one length")
    height, width = len(values), len(values[0])
    if height * width > MOST_CELLS:
        raise ValueError(f"a heat map takes at most {MOST_CELLS} cells, not {height} x {width}")
    down, across = (
        [shortened(name, 125) for name in as_list(range(count) if names is None else names)]
        for names, count in ((rows, height), (columns, width))
    )
    if (len(down), len(across)) != (height, width):
        raise ValueError(
            f"the matrix is {height} x {width}, but there are {len(down)} row and {len(across)} column names"
        )
    cells = np.array(values, dtype=float)
    if cells.ndim != 2:
        raise ValueError(f"a heat map takes a matrix, not the shape {cells.shape}")
    finite = cells[np.isfinite(cells)]
    largest, signed = abs(finite).max(initial=0) or 1, (finite < 0).any()
    colours = matplotlib.colormaps["RdBu" if signed else "Blues"].with_extremes(bad=NOT_FINITE)
    cell = min(38, 520 / max(height, width))
    across_pixels, down_pixels = max(width * cell, 20), max(height * cell, 20)
    with paper(across_pixels, down_pixels) as axes:
        limits = {"vmin": -largest if signed else 0, "vmax": largest}
        shown = axes.imshow(cells, colours, aspect="auto", origin="upper", interpolation="none", **limits)
        # The scale stays tall enough to read beside a matrix of one row.
        scale = axes.inset_axes((1 + 12 / across_pixels, 0, 12 / across_pixels, max(1, 90 / down_pixels)))
        axes.figure.colorbar(shown, cax=scale)
        _name_cells(axes, down, across, cell)
        if cell >= 30:
            for (i, j), value in np.ndenumerate(cells):
                ink = "black" if abs(value) < 0.6 * largest else "white"
                axes.text(j, i, _number(values[i][j], largest), color=ink, ha="center", va="center")
        return finished(axes, title)
