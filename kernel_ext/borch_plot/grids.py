"""Pictures made of cells: a grid of images, and a heat map."""

import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any

from .svg import Figure, as_list, data_url, text, text_width

MOST_IMAGES, MOST_CELLS = 400, 20_000
LONGEST_SIDE = 256


def _png(pixels: bytes, width: int, height: int, channels: int) -> bytes:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    row = width * channels
    unfiltered = b"".join(b"\0" + pixels[start : start + row] for start in range(0, len(pixels), row))
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(unfiltered))
        + chunk(b"IEND", b"")
    )


def _encoded(image: Any) -> bytes:
    """uint8 is shown as it is, and so are floats in [0, 1]. Other ranges are stretched to fit."""
    if hasattr(image, "_repr_png_"):
        return image._repr_png_()
    import torch

    planes = torch.as_tensor(image).detach()
    planes = planes[None] if planes.dim() == 2 else planes
    if planes.dim() != 3 or len(planes) not in (1, 3, 4) or planes.numel() == 0:
        raise ValueError(
            f"an image must be (height, width) or (1, 3 or 4 channels, height, width), not {tuple(planes.shape)}"
        )
    skip = math.ceil(max(planes.shape[1:]) / LONGEST_SIDE)
    planes = planes[:, ::skip, ::skip]
    if planes.dtype != torch.uint8:
        planes = planes.float().nan_to_num(0, 0, 0)
        low, high = planes.min().clamp(max=0), planes.max().clamp(min=1)
        planes = ((planes - low) / (high - low) * 255).round().to(torch.uint8)
    channels, height, width = planes.shape
    return _png(bytes(planes.permute(1, 2, 0).flatten().tolist()), width, height, channels)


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
    body = ""
    for i, image in enumerate(batch):
        x, y = i % columns * across, i // columns * down
        source = data_url("image/png", _encoded(image))
        body += f'<image x="{x}" y="{y}" width="{size}" height="{size}" href="{source}"/>'
        if labels:
            body += text(x + size / 2, y + size + 13, _shortened(labels[i], across + 4))
    return Figure(across * min(columns, len(batch)), down * math.ceil(len(batch) / columns), body, title)


def _shortened(label: object, pixels: int) -> str:
    shown = str(label)[:pixels]
    while len(shown) > 1 and text_width(shown) > pixels:
        shown = f"{shown[:-2]}…"
    return shown


def _number(value: float, largest: float) -> str:
    """Short enough for a cell, with the same decimals all over the matrix."""
    if not 0.1 <= largest < 100_000 and not isinstance(value, int):
        return f"{value:.1g}"
    decimals = 0 if isinstance(value, int) or largest >= 100 else 1 if largest >= 10 else 2
    return f"{value:.{decimals}f}"


def heatmap(
    matrix: Any, rows: Sequence[Any] | None = None, columns: Sequence[Any] | None = None, *, title: str = ""
) -> Figure:
    """Stronger blue for larger values, and red for negative ones. A small matrix shows its numbers."""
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
    cell = max(min(38, 520 // max(height, width)), 2)
    longest = max(map(text_width, across))
    slanted = longest > cell >= 11
    left, top = 12 + round(max(map(text_width, down))), 16 + (round(0.72 * longest) if slanted else 0)
    largest = max((abs(value) for row in values for value in row if math.isfinite(value)), default=0) or 1
    every = 1 if cell >= 11 else 30 // cell
    # On its own paper, so that each number's contrast with its cell is the same in every theme.
    body = f'<rect x="{left}" y="{top}" width="{width * cell}" height="{height * cell}" fill="#fff"/>'
    for i, row in enumerate(values):
        for j, value in enumerate(row):
            x, y, strength = left + j * cell, top + i * cell, min(1, abs(value) / largest)
            fill = f'fill="{"#dc2626" if value < 0 else "#2563eb"}" opacity="{0.06 + 0.94 * strength:.2f}"'
            body += f'<rect x="{x}" y="{y}" width="{cell - (cell > 8)}" height="{cell - (cell > 8)}" {fill}/>'
            if cell >= 30:
                ink = "#fff" if strength > 0.8 else "#111"
                body += text(x + cell / 2, y + cell / 2 + 4, _number(value, largest), fill=ink)
    body += "".join(
        text(left - 5, top + (i + 0.5) * cell + 4, down[i], "end") for i in range(0, height, every)
    )
    anchor, turn = ("start", -45) if slanted else ("middle", 0)
    body += "".join(
        text(left + (j + 0.5) * cell, top - 5, across[j], anchor, turn=turn) for j in range(0, width, every)
    )
    return Figure(left + width * cell + top, top + height * cell, body, title)
