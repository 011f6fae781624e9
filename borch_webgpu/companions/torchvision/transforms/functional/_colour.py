"""Changes of colour, tone and sharpness. They leave a picture's alpha as it is."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._core.forwarding import runtime
from torch.nn import functional as F

from ..._image import Image
from ._conversion import convert_image_dtype, white
from ._inputs import Picture, Size, computed_in_floats, get_dimensions, like, pair, pixels_of, takes_picture


def _on_colours(function: Callable[..., Picture]) -> Callable[..., Picture]:
    """Gives `function` only images of one or three channels."""

    @takes_picture
    @functools.wraps(function)
    def adapted(img: Picture, *args: Any, **keywords: Any) -> Picture:
        if isinstance(img, Image):
            colours, alpha = img._colours_and_alpha()
            if alpha is not None:
                return Image(torch.cat([function(Image(colours), *args, **keywords).pixels, alpha], -3))
        elif (channels := get_dimensions(img)[0]) not in (1, 3):
            raise TypeError(f"Input image tensor permitted channel values are [1, 3], but found {channels}")
        return function(img, *args, **keywords)

    return adapted


def _blend(img: Picture, base: torch.Tensor | float, factor: float, name: str) -> Picture:
    """`base` at a factor of 0, the image at 1, and further from `base` beyond that."""
    if factor < 0:
        raise ValueError(f"{name}_factor ({factor}) is not non-negative.")
    pixels = pixels_of(img)
    # Equal on paper, but the result is cut to a whole number, and Pillow and PyTorch each round their own way.
    mixed = (
        (pixels.float() - base) * factor + base
        if isinstance(img, Image)
        else factor * img + (1.0 - factor) * base
    )
    return like(img, mixed.clamp(0, white(pixels.dtype)).to(pixels.dtype))


@takes_picture
def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    if num_output_channels not in (1, 3):
        raise ValueError("num_output_channels should be either 1 or 3")
    if isinstance(img, Image):
        return img.convert("L").convert("L" if num_output_channels == 1 else "RGB")
    if img.ndim < 3 or img.shape[-3] not in (1, 3):
        raise TypeError(f"Input image tensor should have 1 or 3 channels, but its shape is {list(img.shape)}")
    if img.shape[-3] == 1:
        grey = img.clone()
    else:
        red, green, blue = img.split(1, -3)
        grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey if num_output_channels == 1 else torch.cat([grey] * 3, -3)


to_grayscale = rgb_to_grayscale


@_on_colours
def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    return _blend(img, 0.0, float(brightness_factor), "brightness")


@_on_colours
def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    grey = pixels_of(rgb_to_grayscale(img))
    mean = (grey if grey.is_floating_point() else grey.float()).mean((-3, -2, -1), keepdim=True)
    return _blend(
        img, (mean + 0.5).floor() if isinstance(img, Image) else mean, float(contrast_factor), "contrast"
    )


@_on_colours
def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    if get_dimensions(img)[0] == 1:
        return img
    return _blend(img, pixels_of(rgb_to_grayscale(img)), float(saturation_factor), "saturation")


def _turn_hue(rgb: torch.Tensor, turns: float) -> torch.Tensor:
    red, green, blue = rgb.split(1, -3)
    top = rgb.amax(-3, keepdim=True)
    spread = top - rgb.amin(-3, keepdim=True)
    others = torch.where(green == top, blue - red + 2 * spread, red - green + 4 * spread)
    sixths = torch.where(red == top, green - blue, others) / spread.masked_fill(spread == 0, 1) + 6 * turns
    phase = (sixths + torch.tensor([5, 3, 1]).view(3, 1, 1)) % 6
    return top - spread * torch.minimum(phase, 4 - phase).clamp(0, 1)


@_on_colours
def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turns the colour wheel by a fraction of a whole turn."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor ({hue_factor}) is not in [-0.5, 0.5].")
    if get_dimensions(img)[0] == 1:
        return img
    if isinstance(img, Image):
        return Image(runtime.turn_pixel_hue(img.pixels, int(hue_factor * 255)))
    return convert_image_dtype(_turn_hue(convert_image_dtype(img), hue_factor), img.dtype)


@_on_colours
def adjust_gamma(img: Picture, gamma: float, gain: float = 1) -> Picture:
    if gamma < 0:
        raise ValueError("Gamma should be a non-negative real number")
    pixels = pixels_of(img)
    fractions = pixels if pixels.is_floating_point() else convert_image_dtype(pixels)
    return like(img, convert_image_dtype((gain * fractions**gamma).clamp(0, 1), pixels.dtype))


def _convolved(batch: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
    channels = batch.shape[1]
    return F.conv2d(batch, kernel.to(batch.dtype).expand(channels, 1, -1, -1), groups=channels)


@_on_colours
def adjust_sharpness(img: Picture, sharpness_factor: float) -> Picture:
    pixels = pixels_of(img)
    if min(pixels.shape[-2:]) <= 2:
        return img
    kernel = torch.tensor([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13
    smooth = pixels.clone()
    smooth[..., 1:-1, 1:-1] = computed_in_floats(pixels, lambda batch: _convolved(batch, kernel))
    return _blend(img, smooth, float(sharpness_factor), "sharpness")


def _bell(length: int, sigma: float | None) -> torch.Tensor:
    if length <= 0 or length % 2 == 0:
        raise ValueError(f"kernel_size should have odd and positive integers. Got {length}")
    sigma = length * 0.15 + 0.35 if sigma is None else sigma
    if sigma <= 0:
        raise ValueError(f"sigma should have positive values. Got {sigma}")
    heights = (-0.5 * ((torch.arange(length) - length // 2) / sigma) ** 2).exp()
    return heights / heights.sum()


@takes_picture
def gaussian_blur(img: Picture, kernel_size: Size, sigma: float | Sequence[float] | None = None) -> Picture:
    """`kernel_size` and `sigma` are each one number, or (across, down)."""
    width, height = pair(kernel_size, "If kernel_size is a sequence its length should be 2.")
    across, down = pair(sigma if isinstance(sigma, Sequence) else [sigma], "sigma should have two values.")
    kernel = _bell(height, down)[:, None] * _bell(width, across)
    margins = (width // 2, width // 2, height // 2, height // 2)
    blurred = computed_in_floats(
        pixels_of(img), lambda batch: _convolved(F.pad(batch, margins, "reflect"), kernel)
    )
    return like(img, blurred)


@_on_colours
def invert(img: Picture) -> Picture:
    pixels = pixels_of(img)
    return like(img, white(pixels.dtype) - pixels)


@_on_colours
def solarize(img: Picture, threshold: float) -> Picture:
    """Inverts the values from `threshold` up."""
    pixels = pixels_of(img)
    if isinstance(img, torch.Tensor) and threshold > white(pixels.dtype):
        raise ValueError("Threshold should be less than bound of img.")
    return like(img, torch.where(pixels >= float(threshold), invert(pixels), pixels))


def _bytes_of(img: Picture) -> torch.Tensor:
    if pixels_of(img).dtype != torch.uint8:
        raise TypeError(f"Only torch.uint8 image tensors are supported, but found {img.dtype}")
    return pixels_of(img)


@_on_colours
def posterize(img: Picture, bits: int) -> Picture:
    """Keeps the highest `bits` of each byte."""
    if not 0 <= bits <= 8:
        raise ValueError(f"The number if bits should be between 0 and 8. Got {bits}")
    return like(img, _bytes_of(img) & (256 - 2 ** (8 - bits)))


@_on_colours
def autocontrast(img: Picture) -> Picture:
    """Stretches each channel from black to white."""
    pixels = pixels_of(img)
    values = (
        pixels.double()
        if isinstance(img, Image)
        else pixels
        if pixels.is_floating_point()
        else pixels.float()
    )
    low, high = values.amin((-2, -1), keepdim=True), values.amax((-2, -1), keepdim=True)
    scale = torch.full_like(low, white(pixels.dtype)) / (high - low)
    stretched = values * scale - low * scale if isinstance(img, Image) else (values - low) * scale
    return like(
        img, torch.where(high > low, stretched, values).clamp(0, white(pixels.dtype)).to(pixels.dtype)
    )


@_on_colours
def equalize(img: Picture) -> Picture:
    """Spreads each channel's values so that all levels are about equally common."""
    pixels = _bytes_of(img)
    planes = pixels.reshape(-1, pixels.shape[-2] * pixels.shape[-1]).long()
    counts = planes.new_zeros(len(planes), 256).scatter_add_(1, planes, torch.ones_like(planes))
    step = (planes.shape[1] - counts.gather(1, planes.amax(1, keepdim=True))) // 255
    levels = ((counts.cumsum(1) - counts + step // 2) // step.clamp(min=1)).clamp(max=255)
    return like(img, torch.where(step > 0, levels.gather(1, planes), planes).byte().view(pixels.shape))
