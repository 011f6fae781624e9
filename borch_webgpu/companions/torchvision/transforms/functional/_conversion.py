"""Between pictures, arrays and tensors, and between ranges of values."""

import functools
import sys
from typing import Any

import torch
from torch._core.forwarding import runtime

from ..._image import MODES, Image, from_pillow, is_pillow


def is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def channels_first(array: Any) -> torch.Tensor:
    """A copy of an array of shape (height, width) or (height, width, channels)."""
    if array.ndim not in (2, 3):
        raise ValueError(f"pic should be 2/3 dimensional. Got {array.ndim} dimensions.")
    return torch.tensor(array[None] if array.ndim == 2 else array.transpose(2, 0, 1))


def white(dtype: torch.dtype) -> int:
    """The value of full brightness."""
    return 1 if dtype.is_floating_point else torch.iinfo(dtype).max


def _pixels_of_picture(pic: Any, expected: str) -> torch.Tensor:
    if not (isinstance(pic, Image) or is_pillow(pic)):
        raise TypeError(f"pic should be {expected}. Got {type(pic)}")
    return (pic if isinstance(pic, Image) else from_pillow(pic)).pixels


def to_tensor(pic: Any) -> torch.Tensor:
    """A picture or an array as a tensor of shape (channels, height, width). Bytes are scaled to [0, 1]."""
    pixels = channels_first(pic) if is_array(pic) else _pixels_of_picture(pic, "PIL Image or ndarray")
    return convert_image_dtype(pixels, torch.get_default_dtype()) if pixels.dtype == torch.uint8 else pixels


def pil_to_tensor(pic: Any) -> torch.Tensor:
    """A picture as a uint8 tensor of shape (channels, height, width)."""
    return _pixels_of_picture(pic, "PIL Image").clone()


def to_pil_image(pic: Any, mode: str | None = None) -> Image:
    """A tensor or an array as a picture. Floats are taken to be between 0 and 1."""
    if not (isinstance(pic, torch.Tensor) or is_array(pic)):
        raise TypeError(f"pic should be Tensor or ndarray. Got {type(pic)}.")
    pixels = channels_first(pic) if is_array(pic) else pic.detach()
    if pixels.ndim not in (2, 3):
        raise ValueError(f"pic should be 2/3 dimensional. Got {pixels.ndim} dimensions.")
    pixels = pixels[None] if pixels.ndim == 2 else pixels
    if len(pixels) > len(MODES):
        raise ValueError(f"pic should not have > 4 channels. Got {len(pixels)} channels.")
    if mode not in (None, MODES[len(pixels) - 1]):
        raise ValueError(f"Only mode {MODES[len(pixels) - 1]} is supported for {len(pixels)} channels")
    if pixels.is_floating_point():
        return Image((pixels * 255).int().byte())
    if pixels.dtype != torch.uint8:
        raise TypeError(f"Input type {str(pixels.dtype).removeprefix('torch.')} is not supported")
    return Image(pixels.clone())


def convert_image_dtype(image: torch.Tensor, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """The image in another dtype, scaled so that white stays white."""
    if not isinstance(image, torch.Tensor):
        raise TypeError("Input img should be Tensor Image")
    source = image.dtype
    if source == torch.uint8 and dtype == torch.float32 and len(image.shape) >= 2:
        return runtime.scale_pixels(image)
    if source == dtype or (source.is_floating_point and dtype.is_floating_point):
        return image.to(dtype)
    if dtype.is_floating_point:
        return image.to(dtype) / white(source)
    if source.is_floating_point:
        if dtype.itemsize >= max(source.itemsize, 4):
            raise RuntimeError(f"The cast from {source} to {dtype} cannot be performed safely.")
        # Every level gets an equal share of [0, 1], and 1.0 stays below the next level.
        return (image * (white(dtype) + 0.999)).to(dtype)
    levels, wanted = white(source) + 1, white(dtype) + 1
    return (
        (image // (levels // wanted)).to(dtype) if levels > wanted else image.to(dtype) * (wanted // levels)
    )


@functools.lru_cache(maxsize=16)
def _per_channel(values: tuple[float, ...], dtype: torch.dtype) -> torch.Tensor:
    return torch.keep_alive(torch.tensor(values, dtype=dtype).view(-1, 1, 1))


def _statistic(values: Any, dtype: torch.dtype) -> torch.Tensor:
    if isinstance(values, (tuple, list)):
        return _per_channel(tuple(map(float, values)), dtype)
    tensor = torch.as_tensor(values, dtype=dtype)
    return tensor.view(-1, 1, 1) if tensor.ndim == 1 else tensor


def normalize(tensor: torch.Tensor, mean: Any, std: Any, inplace: bool = False) -> torch.Tensor:
    """(tensor - mean) / std, with a mean and a deviation for each channel."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"img should be Tensor Image. Got {type(tensor)}")
    dtype, shape = tensor.dtype, tensor.shape
    if not dtype.is_floating_point:
        raise TypeError(f"Input tensor should be a float tensor. Got {dtype}.")
    if len(shape) < 3:
        raise ValueError(
            f"Expected tensor to be a tensor image of size (..., C, H, W). Got tensor.size() = {shape}"
        )
    if 0 in std if isinstance(std, (tuple, list)) else (torch.as_tensor(std) == 0).any():
        raise ValueError(f"std evaluated to zero after conversion to {dtype}, leading to division by zero.")
    mean, std = _statistic(mean, dtype), _statistic(std, dtype)
    centred = tensor.sub_(mean) if inplace else tensor - mean
    if centred.shape != shape:
        raise RuntimeError(
            f"output with shape {list(shape)} doesn't match the broadcast shape {list(centred.shape)}"
        )
    return centred.div_(std)
