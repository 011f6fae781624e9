"""Image files as uint8 tensors of shape (channels, height, width)."""

import enum
import io
import os
import sys
from pathlib import Path

import torch
from torch._bytes import from_bytes, to_bytes

from . import _archive, _image_files, _pil
from .transforms.functional import pil_to_tensor, to_pil_image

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


_MODES = (None, "L", "LA", "RGB", "RGBA")
"""By the value of each `ImageReadMode`."""

_PNG_BIT_DEPTH = 24
_PNG_GREY = (9794 / 2**15, 19234 / 2**15, 3740 / 2**15, -0.5)
"""libpng's shares of red, green and blue. It rounds down, where Pillow would round to the nearest."""


def _png_in(mode: str | None, png: "_pil.Image.Image", depth: int) -> "_pil.Image.Image":
    if depth == 16 and mode is None:
        raise _image_files.Unreadable("it holds 16-bit values, and there is no uint16 here. Pass mode='RGB'")
    if png.mode == "I;16":
        png = _pil.Image.frombytes("L", png.size, png.tobytes()[1::2])
    if mode not in ("L", "LA"):
        return png.convert(mode) if mode else png
    rgba = png.convert("RGBA")
    grey = rgba.convert("RGB").convert("L", _PNG_GREY)
    return grey if mode == "L" else _pil.Image.merge("LA", (grey, rgba.getchannel("A")))


def _frames_of(gif: "_pil.Image.Image") -> torch.Tensor:
    frames: list[torch.Tensor] = []
    for frame in _pil.ImageSequence.Iterator(gif):
        _image_files.check_size((len(frames) + 1) * frame.width * frame.height)
        frames.append(pil_to_tensor(frame.convert("RGB")))
    return frames[0] if len(frames) == 1 else torch.stack(frames)


def _decoded(data: bytes, mode: str | None, upright: bool) -> torch.Tensor:
    """Follows the library that torchvision has for each format, where that differs from Pillow."""
    with _image_files.opened(data) as file:
        if file.format == "GIF":
            return _frames_of(file)
        if file.format == "WEBP" and mode in ("L", "LA"):
            mode = None
        # A JPEG holds its grey apart from its colours.
        file.draft(mode, None)
        if upright:
            _image_files.turn_upright(file)
        if file.format == "PNG":
            file = _png_in(mode, file, data[_PNG_BIT_DEPTH])
        mode = mode or ("L" if file.mode == "1" else file.mode)
        pixels = pil_to_tensor(file if file.mode == mode else file.convert(mode))
    # JPEG files hold ink inverted.
    return 255 - pixels if mode == "CMYK" else pixels


def decode_image(
    input: torch.Tensor | _Path,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> torch.Tensor:
    """Decodes a file, given as a path or as a tensor of bytes. An animated GIF gives a batch of frames."""
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) else mode
    if not isinstance(input, torch.Tensor):
        name, data = os.fspath(input), _archive.read_file(input)
    elif input.dtype == torch.uint8 and input.ndim == 1:
        name, data = "in this tensor", to_bytes(input)
    else:
        raise RuntimeError("Expected a non empty 1-dimensional torch.uint8 tensor")
    try:
        return _decoded(data, _MODES[mode.value], apply_exif_orientation)
    except _image_files.Unreadable as error:
        raise RuntimeError(f"Cannot read the image {name}: {error}.") from None


def read_image(
    path: _Path, mode: ImageReadMode | str = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False
) -> torch.Tensor:
    """The older name of `decode_image`."""
    return decode_image(path, mode, apply_exif_orientation)


decode_png = decode_jpeg = decode_webp = decode_gif = decode_image


def _encoded(input: torch.Tensor, format: str, **options: int) -> torch.Tensor:
    if input.dtype != torch.uint8:
        raise RuntimeError("Input tensor dtype should be uint8")
    if input.ndim != 3 or len(input) not in (1, 3):
        raise RuntimeError(f"Expected an image with 1 or 3 channels, but the shape is {tuple(input.shape)}")
    to_pil_image(input).save(file := io.BytesIO(), format, **options)
    return _as_tensor(file.getvalue())


def encode_png(input: torch.Tensor, compression_level: int = 6) -> torch.Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError("Compression level should be between 0 and 9")
    return _encoded(input, "PNG", compress_level=compression_level)


def encode_jpeg(input: torch.Tensor, quality: int = 75) -> torch.Tensor:
    if not 1 <= quality <= 100:
        raise ValueError("Image quality should be a positive number between 1 and 100")
    return _encoded(input, "JPEG", quality=quality)


def write_png(input: torch.Tensor, filename: _Path, compression_level: int = 6) -> None:
    write_file(filename, encode_png(input, compression_level))


def write_jpeg(input: torch.Tensor, filename: _Path, quality: int = 75) -> None:
    write_file(filename, encode_jpeg(input, quality))
