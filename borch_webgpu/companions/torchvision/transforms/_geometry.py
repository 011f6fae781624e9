"""Transforms that move pixels."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from . import functional as F
from ._base import Sometimes, Transform, angle_range, below, chance, uniform
from .functional import InterpolationMode
from .functional._geometry import padded_crop, sides
from .functional._inputs import Fill, Interpolation, Picture, Size, interpolation_mode, pair

_Box = tuple[int, int, int, int]
"""(top, left, height, width)"""
_Corners = list[list[int]]

_TRIES_AT_A_BOX = 10


class Resize(Transform):
    """`size` is (height, width), or the length of the shorter side."""

    _shown = ("size", "interpolation", "max_size", "antialias")
    _resize = staticmethod(F.resize)
    _suits_batches = True

    def __init__(
        self,
        size: Size | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        if not (size is None or isinstance(size, (int, Sequence))):
            raise TypeError(f"Size should be int or sequence. Got {type(size)}")
        self.size, self.interpolation = size, interpolation_mode(interpolation)
        self.max_size, self.antialias = max_size, antialias

    def _change(self, img: Picture, drawn: None) -> Picture:
        return self._resize(img, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Transform):
    """The middle of the image, padded with black if the image is too small."""

    _shown = ("size",)
    _suits_batches = True

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = pair(size)

    def _change(self, img: Picture, drawn: None) -> Picture:
        return F.center_crop(img, self.size)


class FiveCrop(Transform):
    """The four corners and the centre, as a tuple."""

    _shown = ("size",)

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = pair(size)

    def _change(self, img: Picture, drawn: None) -> tuple[Picture, ...]:
        return F.five_crop(img, self.size)


class TenCrop(Transform):
    """The four corners and the centre of the image and of its mirror image, as a tuple."""

    _shown = ("size", "vertical_flip")

    def __init__(self, size: Size, vertical_flip: bool = False) -> None:
        super().__init__()
        self.size, self.vertical_flip = pair(size), vertical_flip

    def _change(self, img: Picture, drawn: None) -> tuple[Picture, ...]:
        return F.ten_crop(img, self.size, self.vertical_flip)


class Pad(Transform):
    """`padding` is one width for all sides, (left and right, top and bottom), or (left, top, right, bottom)."""

    _shown = ("padding", "fill", "padding_mode")
    _suits_batches = True

    def __init__(self, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _change(self, img: Picture, drawn: None) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomHorizontalFlip(Sometimes):
    """Swaps left and right with probability `p`."""

    def _changed(self, img: Picture) -> Picture:
        return F.hflip(img)


class RandomVerticalFlip(Sometimes):
    """Swaps top and bottom with probability `p`."""

    def _changed(self, img: Picture) -> Picture:
        return F.vflip(img)


class RandomCrop(Transform):
    """Pads the image, and cuts out `size` at a random place."""

    _shown = ("size", "padding")

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding, self.pad_if_needed = tuple(pair(size)), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    @staticmethod
    def _corner(spare_rows: int, spare_columns: int) -> tuple[int, int]:
        return (below(spare_rows + 1), below(spare_columns + 1)) if spare_rows or spare_columns else (0, 0)

    @classmethod
    def _box(cls, height: int, width: int, size: Sequence[int]) -> _Box:
        rows, columns = size
        if rows > height or columns > width:
            raise ValueError(
                f"Required crop size {(rows, columns)} is larger than input image size {(height, width)}"
            )
        return *cls._corner(height - rows, width - columns), rows, columns

    @classmethod
    def get_params(cls, img: Picture, output_size: Sequence[int]) -> _Box:
        _, height, width = F.get_dimensions(img)
        return cls._box(height, width, output_size)

    def _draw(self, img: Picture) -> tuple[list[int], _Box]:
        _, height, width = F.get_dimensions(img)
        left, top, right, bottom = sides(self.padding or 0)
        height, width = height + top + bottom, width + left + right
        rows = max(self.size[0] - height, 0) if self.pad_if_needed else 0
        columns = max(self.size[1] - width, 0) if self.pad_if_needed else 0
        padding = [left + columns, top + rows, right + columns, bottom + rows]
        return padding, self._box(height + 2 * rows, width + 2 * columns, self.size)

    def _change(self, img: Picture, drawn: tuple[list[int], _Box]) -> Picture:
        padding, box = drawn
        return (
            padded_crop(img, padding, self.fill, self.padding_mode, box)
            if any(padding)
            else F.crop(img, *box)
        )


def _sides_of_area(area: float, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int]:
    """Two sides of a random share of `area`. The first is a random `ratio` times the second."""
    area *= uniform(*scale)
    aspect = math.exp(uniform(*map(math.log, ratio)))
    return round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))


class RandomResizedCrop(Transform):
    """Cuts out a random share of the area with a random ratio of width to height, and resizes it."""

    _resize = staticmethod(F.resize)

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.scale, self.ratio = pair(size), scale, ratio
        self.interpolation, self.antialias = interpolation_mode(interpolation), antialias

    @staticmethod
    def get_params(img: Picture, scale: Sequence[float], ratio: Sequence[float]) -> _Box:
        _, height, width = F.get_dimensions(img)
        for _ in range(_TRIES_AT_A_BOX):
            columns, rows = _sides_of_area(height * width, scale, ratio)
            if 0 < columns <= width and 0 < rows <= height:
                return below(height - rows + 1), below(width - columns + 1), rows, columns
        rows, columns = min(height, round(width / min(ratio))), min(width, round(height * max(ratio)))
        return (height - rows) // 2, (width - columns) // 2, rows, columns

    def _draw(self, img: Picture) -> _Box:
        return self.get_params(img, self.scale, self.ratio)

    def _change(self, img: Picture, drawn: _Box) -> Picture:
        return self._resize(F.crop(img, *drawn), self.size, self.interpolation, None, self.antialias)

    def extra_repr(self) -> str:
        scale, ratio = (tuple(round(bound, 4) for bound in bounds) for bounds in (self.scale, self.ratio))
        return f"size={self.size}, scale={scale}, ratio={ratio}, {self._describe(['interpolation', 'antialias'])}"


class RandomRotation(Transform):
    """Turns by a random angle within `degrees`, which is (least, most) or a bound for both directions."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        self.degrees, self.interpolation = angle_range(degrees, "degrees"), interpolation_mode(interpolation)
        self.expand, self.center, self.fill = expand, center, fill or 0

    @staticmethod
    def get_params(degrees: Sequence[float]) -> float:
        return uniform(*degrees)

    def _draw(self, img: Picture) -> float:
        return self.get_params(self.degrees)

    def _change(self, img: Picture, drawn: float) -> Picture:
        return F.rotate(img, drawn, self.interpolation, self.expand, self.center, self.fill)

    def extra_repr(self) -> str:
        return self._describe(["degrees", "interpolation", "expand", *["center"] * bool(self.center), "fill"])


class RandomAffine(Transform):
    """Turns, shifts (by fractions of the width and the height), scales and shears at random."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        if translate is not None and not all(0 <= share <= 1 for share in translate):
            raise ValueError("translation values should be between 0 and 1")
        self.degrees, self.translate, self.scale = angle_range(degrees, "degrees"), translate, scale
        self.shear = None if shear is None else angle_range(shear, "shear", (2, 4))
        self.interpolation, self.fill, self.center = interpolation_mode(interpolation), fill or 0, center

    @staticmethod
    def get_params(
        degrees: Sequence[float],
        translate: Sequence[float] | None,
        scale_ranges: Sequence[float] | None,
        shears: Sequence[float] | None,
        img_size: Sequence[int],
    ) -> tuple[Any, ...]:
        angle = uniform(*degrees)
        reaches = (
            [share * length for share, length in zip(translate, img_size, strict=True)] if translate else []
        )
        shift = tuple(round(uniform(-reach, reach)) for reach in reaches) or (0, 0)
        scale = uniform(*scale_ranges) if scale_ranges else 1.0
        shear = tuple(uniform(*shears[at : at + 2]) if shears and shears[at:] else 0.0 for at in (0, 2))
        return angle, shift, scale, shear

    def _draw(self, img: Picture) -> tuple[Any, ...]:
        return self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))

    def _change(self, img: Picture, drawn: tuple[Any, ...]) -> Picture:
        angle, shift, scale, shear = drawn
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)

    def extra_repr(self) -> str:
        names = ("degrees", "translate", "scale", "shear", "interpolation", "fill", "center")
        unset = (None, 0, InterpolationMode.NEAREST)
        return self._describe([name for name in names if getattr(self, name) not in unset])


class RandomPerspective(Transform):
    """With probability `p`, moves each corner inwards by up to `distortion_scale` of the way to the centre."""

    _shown = ("p",)

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        self.distortion_scale, self.p = distortion_scale, p
        self.interpolation, self.fill = interpolation_mode(interpolation), fill or 0

    @staticmethod
    def get_params(width: int, height: int, distortion_scale: float) -> tuple[_Corners, _Corners]:
        def moved(at_far_end: int, length: int) -> int:
            reach = int(distortion_scale * (length // 2)) + 1
            return at_far_end * (length - reach) + below(reach)

        clockwise = ((0, 0), (1, 0), (1, 1), (0, 1))
        corners = [[x * (width - 1), y * (height - 1)] for x, y in clockwise]
        return corners, [[moved(x, width), moved(y, height)] for x, y in clockwise]

    def _draw(self, img: Picture) -> tuple[_Corners, _Corners] | None:
        width, height = F.get_image_size(img)
        return self.get_params(width, height, self.distortion_scale) if chance(self.p) else None

    def _change(self, img: Picture, drawn: tuple[_Corners, _Corners] | None) -> Picture:
        return img if drawn is None else F.perspective(img, *drawn, self.interpolation, self.fill)


class RandomErasing(Transform):
    """With probability `p`, fills a random box of a tensor with `value`, or with noise if that is "random"."""

    _shown = ("p", "scale", "ratio", "value", "inplace")
    _erase = staticmethod(F.erase)

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(value, str) and value != "random":
            raise ValueError("If value is str, it should be 'random'")
        self.p, self.scale, self.ratio, self.value, self.inplace = p, scale, ratio, value, inplace

    def _draw(self, img: torch.Tensor) -> tuple[int, int, int, int, torch.Tensor] | None:
        channels, height, width = F.get_dimensions(img)
        for _ in range(_TRIES_AT_A_BOX if chance(self.p) else 0):
            rows, columns = _sides_of_area(height * width, self.scale, self.ratio)
            if rows < height and columns < width:
                is_noise = isinstance(self.value, str)
                patch = (
                    torch.randn(channels, rows, columns)
                    if is_noise
                    else torch.tensor(self.value).view(-1, 1, 1)
                )
                return below(height - rows + 1), below(width - columns + 1), rows, columns, patch
        return None

    def _change(
        self, img: torch.Tensor, drawn: tuple[int, int, int, int, torch.Tensor] | None
    ) -> torch.Tensor:
        return img if drawn is None else self._erase(img, *drawn, self.inplace)
