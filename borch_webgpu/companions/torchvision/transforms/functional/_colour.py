"""Changes of colour, tone and sharpness."""

import array
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._core.forwarding import runtime
from torch._core.handles import Memory
from torch.nn import functional as F

from ... import _pil
from ._conversion import convert_image_dtype, pil_to_tensor, to_pil_image, white
from ._inputs import Picture, Size, computed_in_floats, get_dimensions, is_pil, pair, suits_one_kernel

_LEVELS = tuple(range(256))


def _is_pil(img: Picture) -> bool:
    """As `is_pil`, and refuses a tensor that is neither grey nor RGB."""
    if is_pil(img):
        return True
    if (channels := get_dimensions(img)[0]) not in (1, 3):
        raise TypeError(f"Input image tensor permitted channel values are [1, 3], but found {channels}")
    return False


def _blend(img: torch.Tensor, base: torch.Tensor | float, factor: float, name: str) -> torch.Tensor:
    """`base` at a factor of 0, the image at 1, and further from `base` beyond that."""
    if factor < 0:
        raise ValueError(f"{name}_factor ({factor}) is not non-negative.")
    if suits_one_kernel(img):
        return runtime.blend_pixels(img, base, factor)
    return (factor * img + (1.0 - factor) * base).clamp(0, white(img.dtype)).to(img.dtype)


def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    if num_output_channels not in (1, 3):
        raise ValueError("num_output_channels should be either 1 or 3")
    if is_pil(img):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    if img.ndim < 3 or img.shape[-3] not in (1, 3):
        raise TypeError(f"Input image tensor should have 1 or 3 channels, but its shape is {list(img.shape)}")
    if img.shape[-3] == 1:
        grey = img.clone()
    elif suits_one_kernel(img):
        grey = runtime.grey_pixels(img)
    else:
        red, green, blue = img.split(1, -3)
        grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey if num_output_channels == 1 else torch.cat([grey] * 3, -3)


to_grayscale = rgb_to_grayscale


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    if _is_pil(img):
        return _pil.ImageEnhance.Brightness(img).enhance(brightness_factor)
    return _blend(img, 0.0, float(brightness_factor), "brightness")


def _pil_contrast(img: "_pil.Image.Image", factor: float) -> "_pil.Image.Image":
    """Pillow's own way to the mean is a loop in Python, which takes longer than all the rest."""
    count = img.width * img.height
    if img.mode not in ("RGB", "L") or count == 0:
        return _pil.ImageEnhance.Contrast(img).enhance(factor)
    total = math.sumprod(img.convert("L").histogram(), _LEVELS)  # type: ignore[attr-defined]
    mean = int(total / count + 0.5)
    return _pil.Image.blend(_pil.Image.new(img.mode, img.size, (mean,) * len(img.mode)), img, factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    if _is_pil(img):
        return _pil_contrast(img, contrast_factor)
    grey = rgb_to_grayscale(img)
    mean = (grey if grey.is_floating_point() else grey.float()).mean((-3, -2, -1), keepdim=True)
    return _blend(img, mean, float(contrast_factor), "contrast")


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    if _is_pil(img):
        return _pil.ImageEnhance.Color(img).enhance(saturation_factor)
    if get_dimensions(img)[0] == 1:
        return img
    return _blend(img, rgb_to_grayscale(img), float(saturation_factor), "saturation")


def _turn_hue(rgb: torch.Tensor, turns: float) -> torch.Tensor:
    if suits_one_kernel(rgb):
        return runtime.turn_hue(rgb, float(turns))
    red, green, blue = rgb.split(1, -3)
    top = rgb.amax(-3, keepdim=True)
    spread = top - rgb.amin(-3, keepdim=True)
    others = torch.where(green == top, blue - red + 2 * spread, red - green + 4 * spread)
    sixths = torch.where(red == top, green - blue, others) / spread.masked_fill(spread == 0, 1) + 6 * turns
    phase = (sixths + torch.tensor([5, 3, 1]).view(3, 1, 1)) % 6
    return top - spread * torch.minimum(phase, 4 - phase).clamp(0, 1)


def _turn_pil_hue(img: "_pil.Image.Image", turns: float) -> "_pil.Image.Image":
    if img.mode in ("1", "L", "I", "F"):
        return img
    turn = _pil.Image.new("HSV", img.size, (int(turns * 255) % 256, 0, 0))
    return _pil.ImageChops.add_modulo(img.convert("HSV"), turn).convert(img.mode)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turns the colour wheel by a fraction of a whole turn."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor ({hue_factor}) is not in [-0.5, 0.5].")
    if _is_pil(img):
        return _turn_pil_hue(img, hue_factor)
    if get_dimensions(img)[0] == 1:
        return img
    return convert_image_dtype(_turn_hue(convert_image_dtype(img), hue_factor), img.dtype)


_ADJUSTMENTS = (adjust_brightness, adjust_contrast, adjust_saturation, adjust_hue)


def adjust_in_turn(img: Picture, order: Sequence[int], factors: Sequence[float | None]) -> Picture:
    """`factors` are of brightness, contrast, saturation and hue, and `order` has places in that list."""
    changes = [which for which in order if factors[which] is not None]
    amounts: list[Any] = [factors[which] for which in changes]
    if changes and factors[3] is None and _pil.is_image(img) and img.mode == "RGB":
        pixels = array.array("B", img.tobytes())
        runtime.enhance_pixels(Memory.of(pixels), changes, amounts)
        return _pil.Image.frombytes("RGB", img.size, memoryview(pixels))
    for which, amount in zip(changes, amounts, strict=True):
        img = _ADJUSTMENTS[which](img, amount)
    return img


def adjust_gamma(img: Picture, gamma: float, gain: float = 1) -> Picture:
    if gamma < 0:
        raise ValueError("Gamma should be a non-negative real number")
    if _is_pil(img):
        levels = [int(255.999 * gain * (level / 255) ** gamma) for level in range(256)]
        return img.convert("RGB").point(levels * 3).convert(img.mode)
    fractions = img if img.is_floating_point() else convert_image_dtype(img)
    return convert_image_dtype((gain * fractions**gamma).clamp(0, 1), img.dtype)


def _convolved(batch: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
    channels = batch.shape[1]
    return F.conv2d(batch, kernel.to(batch.dtype).expand(channels, 1, -1, -1), groups=channels)


def adjust_sharpness(img: Picture, sharpness_factor: float) -> Picture:
    if _is_pil(img):
        return _pil.ImageEnhance.Sharpness(img).enhance(sharpness_factor)
    if min(img.shape[-2:]) <= 2:
        return img
    kernel = torch.tensor([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13
    smooth = img.clone()
    smooth[..., 1:-1, 1:-1] = computed_in_floats(img, lambda batch: _convolved(batch, kernel))
    return _blend(img, smooth, float(sharpness_factor), "sharpness")


def _bell(length: int, sigma: float | None) -> torch.Tensor:
    if length <= 0 or length % 2 == 0:
        raise ValueError(f"kernel_size should have odd and positive integers. Got {length}")
    sigma = length * 0.15 + 0.35 if sigma is None else sigma
    if sigma <= 0:
        raise ValueError(f"sigma should have positive values. Got {sigma}")
    heights = (-0.5 * ((torch.arange(length) - length // 2) / sigma) ** 2).exp()
    return heights / heights.sum()


def gaussian_blur(img: Picture, kernel_size: Size, sigma: float | Sequence[float] | None = None) -> Picture:
    """`kernel_size` and `sigma` are each one number, or (across, down)."""
    if is_pil(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    width, height = pair(kernel_size, "If kernel_size is a sequence its length should be 2.")
    across, down = pair(sigma if isinstance(sigma, Sequence) else [sigma], "sigma should have two values.")
    kernel = _bell(height, down)[:, None] * _bell(width, across)
    margins = (width // 2, width // 2, height // 2, height // 2)
    return computed_in_floats(img, lambda batch: _convolved(F.pad(batch, margins, "reflect"), kernel))


def invert(img: Picture) -> Picture:
    return _pil.ImageOps.invert(img) if _is_pil(img) else white(img.dtype) - img


def solarize(img: Picture, threshold: float) -> Picture:
    """Inverts the values from `threshold` up."""
    if _is_pil(img):
        return _pil.ImageOps.solarize(img, math.ceil(threshold))
    if threshold > white(img.dtype):
        raise ValueError("Threshold should be less than bound of img.")
    return torch.where(img >= float(threshold), invert(img), img)


def _check_bytes(img: torch.Tensor) -> None:
    if img.dtype != torch.uint8:
        raise TypeError(f"Only torch.uint8 image tensors are supported, but found {img.dtype}")


def posterize(img: Picture, bits: int) -> Picture:
    """Keeps the highest `bits` of each byte."""
    if not 0 <= bits <= 8:
        raise ValueError(f"The number if bits should be between 0 and 8. Got {bits}")
    if _is_pil(img):
        return _pil.ImageOps.posterize(img, bits)
    _check_bytes(img)
    return img & (256 - 2 ** (8 - bits))


def autocontrast(img: Picture) -> Picture:
    """Stretches each channel from black to white."""
    if _is_pil(img):
        return _pil.ImageOps.autocontrast(img)
    values = img if img.is_floating_point() else img.float()
    low, high = values.amin((-2, -1), keepdim=True), values.amax((-2, -1), keepdim=True)
    stretched = (values - low) * (torch.full_like(low, white(img.dtype)) / (high - low))
    return torch.where(high > low, stretched, values).clamp(0, white(img.dtype)).to(img.dtype)


def equalize(img: Picture) -> Picture:
    """Spreads each channel's values so that all levels are about equally common."""
    if _is_pil(img):
        return _pil.ImageOps.equalize(img)
    _check_bytes(img)
    planes = img.reshape(-1, img.shape[-2] * img.shape[-1]).long()
    counts = planes.new_zeros(len(planes), 256).scatter_add_(1, planes, torch.ones_like(planes))
    step = (planes.shape[1] - counts.gather(1, planes.amax(1, keepdim=True))) // 255
    levels = ((counts.cumsum(1) - counts + step // 2) // step.clamp(min=1)).clamp(max=255)
    return torch.where(step > 0, levels.gather(1, planes), planes).byte().view(img.shape)
