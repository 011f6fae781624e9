"""Transforms of colour, tone and sharpness."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._core.forwarding import runtime

from . import functional as F
from ._base import Sometimes, Transform, uniform
from .functional._colour import adjust_in_turn
from .functional._inputs import Picture, Size, pair

_Range = tuple[float, float] | None


def _jitter_range(value: Any, name: str, neutral: float, least: float, most: float) -> _Range:
    if isinstance(value, Sequence):
        low, high = map(float, value)
    elif (value := value or 0) < 0:
        raise ValueError(f"If {name} is a single number, it must be non negative.")
    else:
        low, high = max(neutral - value, 0.0) if neutral else -float(value), neutral + value
    if not least <= low <= high <= most:
        raise ValueError(f"{name} values should be between {(least, most)}, but got {[low, high]}.")
    return None if low == high == neutral else (low, high)


def _factors(*ranges: _Range) -> list[float | None]:
    return [bounds and uniform(*bounds) for bounds in ranges]


class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    _shown = ("brightness", "contrast", "saturation", "hue")

    def __init__(self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0) -> None:
        super().__init__()
        self.brightness = _jitter_range(brightness, "brightness", 1.0, 0, math.inf)
        self.contrast = _jitter_range(contrast, "contrast", 1.0, 0, math.inf)
        self.saturation = _jitter_range(saturation, "saturation", 1.0, 0, math.inf)
        self.hue = _jitter_range(hue, "hue", 0.0, -0.5, 0.5)

    @staticmethod
    def get_params(brightness: _Range, contrast: _Range, saturation: _Range, hue: _Range) -> tuple[Any, ...]:
        return torch.randperm(4), *_factors(brightness, contrast, saturation, hue)

    def _draw(self, img: Picture) -> tuple[Any, ...]:
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        if self.get_params is _OWN_PARAMS:
            return runtime.draw_order(4), *_factors(*ranges)
        order, *factors = self.get_params(*ranges)
        return order.tolist(), *factors

    def _change(self, img: Picture, drawn: tuple[Any, ...]) -> Picture:
        return adjust_in_turn(img, drawn[0], drawn[1:])


_OWN_PARAMS = ColorJitter.get_params
"""Unless a user has replaced it, the order need not become a tensor."""


class Grayscale(Transform):
    """The image in grey, with one channel or with three equal ones."""

    _shown = ("num_output_channels",)
    _suits_batches = True

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def _change(self, img: Picture, drawn: None) -> Picture:
        return F.rgb_to_grayscale(img, self.num_output_channels)


class GaussianBlur(Transform):
    """Blurs with a deviation of `sigma`, or with a random one if that is (least, most)."""

    _shown = ("kernel_size", "sigma")

    def __init__(self, kernel_size: Size, sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = pair(kernel_size, "Kernel size should be a tuple/list of two integers")
        self.sigma = sigma if isinstance(sigma, Sequence) else (sigma, sigma)

    def _draw(self, img: Picture) -> float:
        return uniform(*self.sigma)

    def _change(self, img: Picture, drawn: float) -> Picture:
        return F.gaussian_blur(img, self.kernel_size, drawn)


class RandomGrayscale(Sometimes):
    """Turns the image grey with probability `p`, and keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _changed(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img))


class RandomInvert(Sometimes):
    """Gives the negative with probability `p`."""

    def _changed(self, img: Picture) -> Picture:
        return F.invert(img)


class RandomAutocontrast(Sometimes):
    """Stretches each channel from black to white with probability `p`."""

    def _changed(self, img: Picture) -> Picture:
        return F.autocontrast(img)


class RandomEqualize(Sometimes):
    """Evens out each channel's histogram with probability `p`."""

    def _changed(self, img: Picture) -> Picture:
        return F.equalize(img)


class RandomPosterize(Sometimes):
    """Keeps the highest `bits` of each byte with probability `p`."""

    _shown = ("bits", "p")

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def _changed(self, img: Picture) -> Picture:
        return F.posterize(img, self.bits)


class RandomSolarize(Sometimes):
    """Inverts the values from `threshold` up with probability `p`."""

    _shown = ("threshold", "p")

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _changed(self, img: Picture) -> Picture:
        return F.solarize(img, self.threshold)


class RandomAdjustSharpness(Sometimes):
    """Blurs (a factor below 1) or sharpens with probability `p`."""

    _shown = ("sharpness_factor", "p")

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def _changed(self, img: Picture) -> Picture:
        return F.adjust_sharpness(img, self.sharpness_factor)
