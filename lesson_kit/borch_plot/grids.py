"""Pictures made of cells: a grid of images, and a heat map."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from .paper import as_list, finished, paper
from .svg import Figure, printable, text_width

MOST_IMAGES, MOST_CELLS = 400, 20_000
LONGEST_SIDE = 256
NOT_FINITE = "#808080"


def _as_array(values: Any) -> Any:
    if hasattr(values, "detach"):
        # NumPy has no bfloat16.
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    return np.asarray(values)


def _pixels(image: Any) -> Any:
    """uint8 is shown as it is, and so are floats in [0, 1]. Other ranges are stretched to fit."""
    if isinstance(image, Image.Image):
        is_deep = image.mode.startswith(("I", "F"))
        image = np.asarray(image) if is_deep else np.asarray(image.convert("RGBA")).transpose(2, 0, 1)
    planes = _as_array(image)
    planes = planes[None] if planes.ndim == 2 else planes
    if planes.ndim != 3 or len(planes) not in (1, 3, 4) or planes.size == 0:
        raise ValueError(
            f"an image must be (height, width) or (1, 3 or 4 channels, height, width), not {planes.shape}"
        )
    skip = math.ceil(max(planes.shape[1:]) / LONGEST_SIDE)
    planes = planes[:, ::skip, ::skip]
    if planes.dtype != np.uint8:
        planes = np.nan_to_num(planes.astype(float), posinf=0, neginf=0)
        low, high = min(planes.min(), 0), max(planes.max(), 1)
        planes = ((planes - low) / (high - low) * 255).round().astype(np.uint8)
    return (planes.repeat(3, axis=0) if len(planes) == 1 else planes).transpose(1, 2, 0)


def _shortened(label: object, pixels: int) -> str:
    shown = printable(label)[:pixels]
    while len(shown) > 1 and text_width(shown) > pixels:
        shown = f"{shown[:-2]}…"
    return shown


def images(
    batch: Any, captions: Sequence[Any] | None = None, *, columns: int = 10, size: int = 64, title: str = ""
) -> Figure:
    """A grid of images, each `size` pixels wide, with a caption under each."""
    labels = [] if captions is None else as_list(captions)
    if not 0 < len(batch) <= MOST_IMAGES:
        raise ValueError(f"a grid takes 1 to {MOST_IMAGES} images, not {len(batch)}")
    if labels and len(labels) != len(batch):
        raise ValueError(f"there are {len(batch)} images but {len(labels)} captions")
    across, down = size + 4, size + (20 if labels else 4)
    width, height = across * min(columns, len(batch)), down * math.ceil(len(batch) / columns)
    with paper(width, height) as axes:
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for i, image in enumerate(batch):
            pixels = _pixels(image)
            x, y = (i % columns + 0.5) * across, i // columns * down + size / 2
            scale = size / max(pixels.shape[:2])
            half_height, half_width = (side * scale / 2 for side in pixels.shape[:2])
            extent = (x - half_width, x + half_width, y + half_height, y - half_height)
            interpolation = "none" if scale >= 1 else "hanning"
            axes.imshow(pixels, extent=extent, origin="upper", interpolation=interpolation)
            if labels:
                axes.text(x, y + size / 2 + 13, _shortened(labels[i], across + 4), ha="center")
        return finished(axes, title)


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
        [_shortened(name, 125) for name in as_list(range(count) if names is None else names)]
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
