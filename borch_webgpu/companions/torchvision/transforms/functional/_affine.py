"""Rotating, shifting, scaling and shearing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch._core.forwarding import runtime
from torch.nn import functional as F

from ..._image import Image
from ._inputs import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    computed_in_floats,
    fill_values,
    get_image_size,
    interpolation_mode,
    pillow_filter,
    takes_picture,
)


class _Map(NamedTuple):
    """From a point of the result to the point of the image that it shows, in pixels from the top left."""

    xx: float
    xy: float
    x0: float
    yx: float
    yy: float
    y0: float

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.xx * x + self.xy * y + self.x0, self.yx * x + self.yy * y + self.y0

    def starting_at(self, x: float, y: float) -> "_Map":
        x0, y0 = self.at(x, y)
        return self._replace(x0=x0, y0=y0)


def _undoing(
    img: Picture,
    center: Sequence[float] | None,
    angle: float,
    translate: Sequence[float] = (0, 0),
    scale: float = 1,
    shear: Sequence[float] = (0, 0),
) -> _Map:
    """The inverse of shearing, scaling and turning clockwise about `center`, and then shifting."""
    x, y = [length / 2 for length in get_image_size(img)] if center is None else center
    turn, lean_x, lean_y = map(math.radians, (angle, *shear))
    a, c = math.cos(turn - lean_y) / math.cos(lean_y), math.sin(turn - lean_y) / math.cos(lean_y)
    b, d = -a * math.tan(lean_x) - math.sin(turn), -c * math.tan(lean_x) + math.cos(turn)
    about_centre = _Map(d / scale, -b / scale, x, -c / scale, a / scale, y)
    return about_centre.starting_at(-x - translate[0], -y - translate[1])


def _warp_batch(
    batch: torch.Tensor, source: _Map, size: Sequence[int], mode: str, fill: Fill
) -> torch.Tensor:
    count, channels, height, width = batch.shape
    columns, rows = (torch.arange(length, dtype=batch.dtype) - (length - 1) / 2 for length in size)
    x, y = source.at(size[0] / 2, size[1] / 2)
    # `grid_sample` measures from the centre, in halves of the image.
    across = [2 * value / width for value in (source.xx, source.xy, x - width / 2)]
    down = [2 * value / height for value in (source.yx, source.yy, y - height / 2)]
    grid = torch.stack([a * columns + b * rows[:, None] + c for a, b, c in (across, down)], -1)
    grid = grid.expand(count, -1, -1, -1)
    warped = F.grid_sample(batch, grid, mode, align_corners=False)
    if fill is None:
        return warped
    covered = F.grid_sample(torch.ones_like(batch[:, :1]), grid, mode, align_corners=False)
    background = torch.tensor(fill_values(fill, channels), dtype=batch.dtype).view(-1, 1, 1)
    return warped * covered + background * (1 - covered)


def _warp(
    img: Picture, source: _Map, size: Sequence[int], interpolation: Interpolation, fill: Fill
) -> Picture:
    mode = interpolation_mode(interpolation)
    if isinstance(img, Image):
        filter, values = pillow_filter(mode), [int(value) for value in fill_values(fill, len(img.mode))]

        def warp(pixels: torch.Tensor) -> torch.Tensor:
            return runtime.warp_pixels(pixels, source, size[1], size[0], filter, values)

        return img._resampled(filter, warp)
    if mode not in (InterpolationMode.NEAREST, InterpolationMode.BILINEAR):
        raise ValueError(f"Interpolation mode '{mode.value}' is unsupported with Tensor input")
    return computed_in_floats(img, lambda batch: _warp_batch(batch, source, size, mode.value, fill))


@takes_picture
def rotate(
    img: Picture,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Picture:
    """Turns anticlockwise by `angle` degrees. With `expand`, the result grows to hold the corners."""
    if isinstance(img, Image) and expand and center is None and angle % 90 == 0:
        return Image(img.pixels.rot90(int(angle // 90), (-2, -1)))
    source = _undoing(img, center, -angle)
    width, height = size = get_image_size(img)
    if expand:
        corners = zip(*(source.at(x, y) for x in (0, width) for y in (0, height)), strict=True)
        size = [math.ceil(round(max(along), 4)) - math.floor(round(min(along), 4)) for along in corners]
        source = source.starting_at((width - size[0]) / 2, (height - size[1]) / 2)
    return _warp(img, source, size, interpolation, fill)


@takes_picture
def affine(
    img: Picture,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Sequence[float] | None = None,
) -> Picture:
    """Shears, scales and turns clockwise about `center`, and then shifts. Angles are in degrees."""
    if scale <= 0:
        raise ValueError("Argument scale should be positive")
    shear = (shear[0], shear[-1]) if isinstance(shear, Sequence) else (shear, 0)
    source = _undoing(img, center, angle, translate, scale, shear)
    return _warp(img, source, get_image_size(img), interpolation, fill)
