"""A grid of images, written straight as SVG, so that each can also be shown by itself."""

import html
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from .svg import Figure, as_list, data_url, heading, img, printable, shortened, text_width

MOST_IMAGES = 400
LONGEST_SIDE = 256
GAP, CAPTION_HEIGHT, TITLE_HEIGHT = 4, 16, 20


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


def _sheet(body: str, width: float, height: float) -> str:
    frame = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    paper = f'<rect width="{width}" height="{height}" fill="white"/>'
    font = 'font-family="system-ui, sans-serif" font-size="11"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {font}>{paper}{body}</svg>'


def _tile(image: Any, caption: str, size: int) -> str:
    pixels, png = _pixels(image), io.BytesIO()
    Image.fromarray(pixels).save(png, "png")
    rendering = "pixelated" if max(pixels.shape[:2]) <= size else "auto"
    square = f'x="{GAP / 2}" y="{GAP / 2}" width="{size}" height="{size}" style="image-rendering:{rendering}"'
    under = f'x="{(size + GAP) / 2}" y="{size + CAPTION_HEIGHT - 1}" text-anchor="middle"'
    text = html.escape(shortened(caption, size + GAP))
    return f'<image {square} href="{data_url("image/png", png.getvalue())}"/><text {under}>{text}</text>'


class Grid(Figure):
    """On a narrow screen a row with captions wraps at full size, and a grid without them shrinks."""

    def __init__(self, tiles: list[str], captions: list[str], columns: int, size: int, title: str) -> None:
        super().__init__("", title)
        self._tiles, self._captions, self._columns = tiles, captions, columns
        self._tile_size = across, down = size + GAP, size + GAP + (CAPTION_HEIGHT if captions else 0)
        self._size = width, height = across * min(columns, len(tiles)), down * math.ceil(len(tiles) / columns)
        self._body = "".join(
            f'<g transform="translate({i % columns * across} {i // columns * down})">{tile}</g>'
            for i, tile in enumerate(tiles)
        )
        top = TITLE_HEIGHT if title else 0
        titled = f'<text x="2" y="14" font-size="13">{html.escape(self.title)}</text>'
        titled += f'<g transform="translate(0 {top})">{self._body}</g>'
        self.svg = _sheet(titled, max(width, math.ceil(text_width(title, 13))), top + height)

    def _repr_html_(self) -> str:
        if not self._captions:
            whole = img(_sheet(self._body, *self._size), self.title or "figure") if self._tiles else ""
            return heading(self.title) + whole
        tiles = [
            img(_sheet(tile, *self._tile_size), caption)
            for tile, caption in zip(self._tiles, self._captions, strict=True)
        ]
        rows = ("".join(tiles[at : at + self._columns]) for at in range(0, len(tiles), self._columns))
        return heading(self.title) + "".join(f'<div style="line-height:0">{row}</div>' for row in rows)


def images(
    batch: Any, captions: Sequence[Any] | None = None, *, columns: int = 10, size: int = 64, title: str = ""
) -> Figure:
    """A grid of images, each `size` pixels wide, with a caption under each. Of none, only the title shows."""
    labels = [] if captions is None else [printable(caption) for caption in as_list(captions)]
    if len(batch) > MOST_IMAGES:
        raise ValueError(f"a grid takes at most {MOST_IMAGES} images, not {len(batch)}")
    if labels and len(labels) != len(batch):
        raise ValueError(f"there are {len(batch)} images but {len(labels)} captions")
    if columns < 1 or size < 1:
        raise ValueError(f"columns and size must be at least 1, not {columns} and {size}")
    tiles = [_tile(image, labels[i] if labels else "", size) for i, image in enumerate(batch)]
    return Grid(tiles, labels, columns, size, title)
