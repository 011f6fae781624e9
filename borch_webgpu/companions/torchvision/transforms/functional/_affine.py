"""Rotating, shifting, scaling, shearing and changing perspective."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch._core.forwarding import runtime
from torch.nn import functional as F

from ... import _pil
from ._inputs import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    computed_in_floats,
    fill_values,
    get_image_size,
    interpolation_mode,
    is_pil,
    pillow_fill,
    pillow_filter,
)

_Points = Sequence[Sequence[float]]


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


def _transformed(
    img: Picture, method: int, source: Sequence[float], interpolation: Interpolation, fill: Fill
) -> Picture:
    return img.transform(
        img.size, method, source, pillow_filter(interpolation), fillcolor=pillow_fill(fill, img)
    )


def _sampled(img: torch.Tensor, grid: torch.Tensor, interpolation: Interpolation, fill: Fill) -> torch.Tensor:
    """`grid` is as `grid_sample` has it: measured from the centre, in halves of the image."""
    mode = interpolation_mode(interpolation).value
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"Interpolation mode '{mode}' is unsupported with Tensor input")

    def sample(batch: torch.Tensor) -> torch.Tensor:
        grids = grid.expand(len(batch), -1, -1, -1)
        if fill is None or (mode == "nearest" and fill == 0):
            return F.grid_sample(batch, grids, mode, align_corners=False)
        with_cover = torch.cat([batch, torch.ones_like(batch[:, :1])], 1)
        warped, covered = F.grid_sample(with_cover, grids, mode, align_corners=False).tensor_split([-1], 1)
        background = torch.tensor(fill_values(fill, batch.shape[1]), dtype=batch.dtype).view(-1, 1, 1)
        return warped * covered + background * (1 - covered)

    return computed_in_floats(img, sample)


def _grid_dtype(img: torch.Tensor) -> torch.dtype:
    return torch.float64 if img.dtype == torch.float64 else torch.float32


def _places(img: torch.Tensor, length: int) -> torch.Tensor:
    return torch.arange(length, dtype=_grid_dtype(img))


def _affine_grid(img: torch.Tensor, source: _Map, size: Sequence[int]) -> torch.Tensor:
    height, width = img.shape[-2:]
    x, y = source.at(size[0] / 2, size[1] / 2)
    across = [2 * value / width for value in (source.xx, source.xy, x - width / 2)]
    down = [2 * value / height for value in (source.yx, source.yy, y - height / 2)]
    return runtime.pixel_grid(size[1], size[0], across, down, _grid_dtype(img))


def rotate(
    img: Picture,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Picture:
    """Turns anticlockwise by `angle` degrees. With `expand`, the result grows to hold the corners."""
    if is_pil(img):
        return img.rotate(
            angle, pillow_filter(interpolation), expand, center, fillcolor=pillow_fill(fill, img)
        )
    source = _undoing(img, center, -angle)
    width, height = size = get_image_size(img)
    if expand:
        corners = zip(*(source.at(x, y) for x in (0, width) for y in (0, height)), strict=True)
        size = [math.ceil(round(max(along), 4)) - math.floor(round(min(along), 4)) for along in corners]
        source = source.starting_at((width - size[0]) / 2, (height - size[1]) / 2)
    return _sampled(img, _affine_grid(img, source, size), interpolation, fill)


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
    if is_pil(img):
        return _transformed(img, _pil.Image.Transform.AFFINE, source, interpolation, fill)
    return _sampled(img, _affine_grid(img, source, get_image_size(img)), interpolation, fill)


def _projection(points: _Points, targets: _Points) -> list[float]:
    """The (a, ..., h) with which (ax + by + c, dx + ey + f) / (gx + hy + 1) takes each point to its target."""
    if len(points) != 4 or len(targets) != 4:
        raise ValueError(
            f"Please provide exactly four corners, got {len(targets)} startpoints and {len(points)} endpoints."
        )
    equations = []
    for (x, y), (u, v) in zip(points, targets, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]]
    system = torch.tensor(equations, dtype=torch.float64)
    return torch.linalg.solve(system[:, :8], system[:, 8]).float().tolist()


def perspective(
    img: Picture,
    startpoints: _Points,
    endpoints: _Points,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    fill: Fill = None,
) -> Picture:
    """Moves the four `startpoints` to the `endpoints`, and keeps straight lines straight. A point is (x, y)."""
    a, b, c, d, e, f, g, h = source = _projection(endpoints, startpoints)
    if is_pil(img):
        return _transformed(img, _pil.Image.Transform.PERSPECTIVE, source, interpolation, fill)
    height, width = img.shape[-2:]
    x, y = _places(img, width) + 0.5, _places(img, height)[:, None] + 0.5
    halves = torch.stack([(a * x + b * y + c) / (width / 2), (d * x + e * y + f) / (height / 2)], -1)
    return _sampled(img, halves / (g * x + h * y + 1)[..., None] - 1, interpolation, fill)
