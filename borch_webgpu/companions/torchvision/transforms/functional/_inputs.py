"""What the functions accept: two kinds of image, and several spellings of sizes, fills and filters."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ... import _pil

Picture = Any
"""A tensor of shape (..., channels, height, width), or a PIL image."""

Fill = float | Sequence[float] | None
Size = int | Sequence[int]


class InterpolationMode(enum.Enum):
    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int | str

_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
"""By Pillow's number for each."""


def interpolation_mode(interpolation: Interpolation) -> InterpolationMode:
    return InterpolationMode(
        _PILLOW_FILTERS[interpolation] if isinstance(interpolation, int) else interpolation
    )


def pillow_filter(interpolation: Interpolation) -> int:
    return _PILLOW_FILTERS.index(interpolation_mode(interpolation).value.removesuffix("-exact"))


def is_pil(img: Picture) -> bool:
    """Tells the two kinds of image apart, and refuses anything else."""
    if _pil.is_image(img):
        return True
    if not isinstance(img, torch.Tensor):
        raise TypeError(f"img should be PIL Image or Tensor. Got {type(img)}")
    if len(img.shape) < 2:
        raise TypeError("Tensor is not a torch image.")
    return False


def suits_one_kernel(img: torch.Tensor) -> bool:
    """Whether the runtime's kernels for pixels give what separate ops would."""
    if type(img) is not torch.Tensor or img.requires_grad:
        return False
    dtype = img.dtype
    return dtype is torch.float32 or (dtype is torch.uint8 and torch.get_default_dtype() is torch.float32)


def pair(size: Any, problem: str = "Please provide only two dimensions (h, w) for size.") -> Any:
    if not hasattr(size, "__len__"):
        return int(size), int(size)
    if len(size) not in (1, 2):
        raise ValueError(problem)
    return (size[0], size[0]) if len(size) == 1 else size


def fill_values(fill: Fill, channels: int) -> list[float]:
    values = list(fill) if isinstance(fill, Sequence) else [fill or 0]
    if len(values) not in (1, channels):
        raise ValueError(
            f"The number of elements in 'fill' does not match the number of channels of the image "
            f"({len(values)} != {channels})"
        )
    return values * (channels // len(values))


def pillow_fill(fill: Fill, img: "_pil.Image.Image") -> Any:
    values = fill_values(fill, len(img.getbands()))
    colour = tuple(values if img.mode == "F" else map(int, values))
    return colour[0] if len(colour) == 1 else colour


def computed_in_floats(pixels: torch.Tensor, compute: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
    """Runs `compute` on a float (batch, channels, height, width), and rounds the result back if need be."""
    batch = pixels.reshape(-1, *pixels.shape[-3:]) if pixels.ndim > 2 else pixels[None, None]
    result = compute(batch if pixels.dtype in (torch.float32, torch.float64) else batch.float())
    if pixels.dtype == torch.uint8:
        result = result.clamp(0, 255)
    result = (result if pixels.is_floating_point() else result.round()).to(pixels.dtype)
    return result.reshape(*pixels.shape[:-2], *result.shape[-2:])


def get_dimensions(img: Picture) -> list[int]:
    """[channels, height, width]"""
    if not is_pil(img):
        return [1, *img.shape][-3:]
    width, height = img.size
    return [len(img.getbands()), height, width]


def get_image_size(img: Picture) -> list[int]:
    """[width, height]"""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Picture) -> int:
    return get_dimensions(img)[0]
