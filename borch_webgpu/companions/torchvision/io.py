"""Image files as uint8 tensors of shape (channels, height, width)."""

import enum
import os
import sys
from pathlib import Path

import torch
from torch._bytes import from_bytes, to_bytes

from . import _archive, _codecs
from ._image import MODES, Image

image = sys.modules[__name__]
"""torchvision has these names in `io.image` as well."""

_Path = str | os.PathLike[str]


class ImageReadMode(enum.Enum):
    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


def _as_tensor(data: bytes) -> torch.Tensor:
    return from_bytes(data, torch.uint8, (len(data),))


def read_file(path: _Path) -> torch.Tensor:
    return _as_tensor(_archive.read_file(path))


def write_file(filename: _Path, data: torch.Tensor) -> None:
    Path(filename).write_bytes(to_bytes(data))


def decode_image(
    input: torch.Tensor | _Path,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> torch.Tensor:
    """Decodes a JPEG, PNG, WebP, GIF (its first frame) or BMP file, given as a path or as a tensor of bytes."""
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) else mode
    if not isinstance(input, torch.Tensor):
        name, data = os.fspath(input), _archive.read_file(input)
    elif input.dtype == torch.uint8 and input.ndim == 1:
        name, data = "in this tensor", to_bytes(input)
    else:
        raise RuntimeError("Expected a non empty 1-dimensional torch.uint8 tensor")
    try:
        if mode is ImageReadMode.UNCHANGED and (stored_as := _codecs.read_header(data).stored_as):
            raise ValueError(f"it holds {stored_as}, which a browser cannot leave unchanged. Pass mode='RGB'")
        pixels = _codecs.decode(data, upright=apply_exif_orientation)
    except ValueError as error:
        raise RuntimeError(f"Cannot read the image {name}: {error}.") from None
    if mode is ImageReadMode.UNCHANGED or mode.value == len(pixels):
        return pixels
    return Image(pixels).convert(MODES[mode.value - 1]).pixels.clone()


def read_image(
    path: _Path, mode: ImageReadMode | str = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> torch.Tensor:
    """The older name of `decode_image`."""
    return decode_image(path, mode, apply_exif_orientation)


decode_png = decode_jpeg = decode_webp = decode_image


def _as_image(input: torch.Tensor) -> Image:
    if input.dtype != torch.uint8:
        raise RuntimeError("Input tensor dtype should be uint8")
    if input.ndim != 3 or len(input) not in (1, 3):
        raise RuntimeError(f"Expected an image with 1 or 3 channels, but the shape is {tuple(input.shape)}")
    return Image(input.detach())


def encode_png(input: torch.Tensor, compression_level: int = 6) -> torch.Tensor:
    picture = _as_image(input)
    return _as_tensor(_codecs.encode_png(picture.tobytes(), picture.mode, picture.size, compression_level))


def encode_jpeg(input: torch.Tensor, quality: int = 75) -> torch.Tensor:
    """The browser writes three channels, also for a grey image."""
    return _as_tensor(_as_image(input)._encoded("jpeg", quality))


def write_png(input: torch.Tensor, filename: _Path, compression_level: int = 6) -> None:
    write_file(filename, encode_png(input, compression_level))


def write_jpeg(input: torch.Tensor, filename: _Path, quality: int = 75) -> None:
    write_file(filename, encode_jpeg(input, quality))
