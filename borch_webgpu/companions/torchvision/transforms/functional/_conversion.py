"""Between PIL images, arrays and tensors, and between ranges of values."""

import functools
import sys
from typing import Any

import torch
from torch._bytes import from_bytes, memory_of, to_bytes
from torch._core.forwarding import runtime

from ... import _pil
from ._inputs import suits_one_kernel

_BYTE_MODES = (("L",), ("LA",), ("RGB", "YCbCr", "HSV"), ("RGBA", "CMYK", "RGBX"))
"""For one to four channels. The first of each is the default."""

_CHANNELS = {mode: count for count, modes in enumerate(_BYTE_MODES, 1) for mode in modes}

_WIDE_MODES = {torch.int16: "I;16", torch.int32: "I", torch.float32: "F"}
"""These have one channel."""

_WIDE_DTYPES = {mode: dtype for dtype, mode in _WIDE_MODES.items()}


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


def _pixels_of(image: "_pil.Image.Image") -> torch.Tensor:
    """A bit becomes a byte of 0 or 255, and 16 bits are read as signed."""
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode.startswith("I;16") and image.mode != "I;16":
        raise TypeError(f"An image of mode {image.mode} has no tensor here. Call .convert('I') first.")
    data, (width, height), channels = image.tobytes(), image.size, len(image.getbands())
    if channels == 1:
        return from_bytes(data, _WIDE_DTYPES.get(image.mode, torch.uint8), (1, height, width))
    return from_bytes(data, torch.uint8, (height, width, channels)).permute(2, 0, 1)


def images_of(pixels: torch.Tensor, mode: str | None = None) -> list["_pil.Image.Image"]:
    """A PIL image of each (channels, height, width) in `pixels`, which is one of those or a batch."""
    *batch, channels, height, width = pixels.shape
    data = to_bytes(pixels if channels == 1 else pixels.movedim(-3, -1))
    count, mode = batch[0] if batch else 1, mode or _BYTE_MODES[channels - 1][0]
    each = len(data) // count
    return [
        _pil.Image.frombytes(mode, (width, height), data[place * each : (place + 1) * each])
        for place in range(count)
    ]


def scaled(pixels: torch.Tensor) -> torch.Tensor:
    """Bytes as fractions of white, in the default dtype."""
    dtype = torch.get_default_dtype()
    return runtime.scale_pixels(pixels) if dtype is torch.float32 else convert_image_dtype(pixels, dtype)


def to_tensor(pic: Any) -> torch.Tensor:
    """A PIL image or an array as a tensor of shape (channels, height, width). Bytes are scaled to [0, 1]."""
    if _pil.is_image(pic):
        if pic.mode in _CHANNELS and torch.get_default_dtype() is torch.float32:
            width, height = pic.size
            return runtime.scale_packed_pixels(memory_of(pic.tobytes()), _CHANNELS[pic.mode], height, width)
        pixels, holds_bytes = _pixels_of(pic), pic.mode not in _WIDE_DTYPES
    elif is_array(pic):
        pixels, holds_bytes = channels_first(pic), pic.dtype == "uint8"
    else:
        raise TypeError(f"pic should be PIL Image or ndarray. Got {type(pic)}")
    return scaled(pixels) if holds_bytes else pixels


def pil_to_tensor(pic: Any) -> torch.Tensor:
    """A PIL image as a tensor of shape (channels, height, width). The values are not scaled."""
    if not _pil.is_image(pic):
        raise TypeError(f"pic should be PIL Image. Got {type(pic)}")
    if pic.mode == "I;16":
        raise TypeError("An image of mode I;16 needs uint16, which is absent here. Call .convert('I') first.")
    return _pixels_of(pic).bool() if pic.mode == "1" else _pixels_of(pic)


def _mode_for(pixels: torch.Tensor, mode: str | None) -> str:
    channels, dtype = len(pixels), pixels.dtype
    modes = _BYTE_MODES[channels - 1]
    if channels == 1 and dtype in _WIDE_MODES:
        modes = (_WIDE_MODES[dtype],)
    if mode not in (None, *modes):
        raise ValueError(f"Only modes {list(modes)} are supported for {channels}D inputs")
    if dtype != _WIDE_DTYPES.get(modes[0], torch.uint8):
        raise TypeError(f"Input type {str(dtype).removeprefix('torch.')} is not supported")
    return mode or modes[0]


def to_pil_image(pic: Any, mode: str | None = None) -> "_pil.Image.Image":
    """A tensor or an array as a PIL image. Floats are taken to be between 0 and 1, unless `mode` is "F"."""
    if not (isinstance(pic, torch.Tensor) or is_array(pic)):
        raise TypeError(f"pic should be Tensor or ndarray. Got {type(pic)}.")
    pixels = channels_first(pic) if is_array(pic) else pic.detach()
    if is_array(pic) and pic.dtype == "int32":
        pixels = pixels.int()
    if pixels.ndim not in (2, 3):
        raise ValueError(f"pic should be 2/3 dimensional. Got {pixels.ndim} dimensions.")
    pixels = pixels[None] if pixels.ndim == 2 else pixels
    if len(pixels) > len(_BYTE_MODES):
        raise ValueError(f"pic should not have > 4 channels. Got {len(pixels)} channels.")
    if pixels.is_floating_point() and mode != "F":
        pixels = (pixels * 255).int().byte()
    return images_of(pixels, _mode_for(pixels, mode))[0]


def convert_image_dtype(image: torch.Tensor, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """The image in another dtype, scaled so that white stays white."""
    if not isinstance(image, torch.Tensor):
        raise TypeError("Input img should be Tensor Image")
    source = image.dtype
    if (
        source == torch.uint8
        and dtype == torch.float32
        and image.ndim >= 2
        and not torch.compiler.is_exporting()
    ):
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
@torch.inference_mode(False)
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
    are_numbers = isinstance(mean, (tuple, list)) and isinstance(std, (tuple, list))
    fits = are_numbers and len(mean) == len(std) == shape[-3]
    mean, std = _statistic(mean, dtype), _statistic(std, dtype)
    if fits and not inplace and suits_one_kernel(tensor):
        return runtime.normalize_pixels(tensor, mean, std)
    centred = tensor.sub_(mean) if inplace else tensor - mean
    if centred.shape != shape:
        raise RuntimeError(
            f"output with shape {list(shape)} doesn't match the broadcast shape {list(centred.shape)}"
        )
    return centred.div_(std)
