"""The picture that a data set hands out, where torchvision would hand out a PIL image."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._bytes import from_bytes, to_bytes
from torch._core.forwarding import runtime

from . import _codecs

MODES = ("L", "LA", "RGB", "RGBA")
"""By the number of channels, from one."""

PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
"""By Pillow's number for each."""


class Image:
    """An 8-bit picture with the common parts of `PIL.Image.Image`. It shows itself in a cell.

    `pixels` has the shape (channels, height, width), and is never written to. A data set that transforms
    a whole batch at once gives it one more dimension in front.
    """

    def __init__(self, pixels: torch.Tensor) -> None:
        self.pixels = torch.keep_alive(pixels)

    @property
    def mode(self) -> str:
        return MODES[self.pixels.shape[-3] - 1]

    @property
    def width(self) -> int:
        return self.pixels.shape[-1]

    @property
    def height(self) -> int:
        return self.pixels.shape[-2]

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def getbands(self) -> tuple[str, ...]:
        return tuple(self.mode)

    def getpixel(self, xy: tuple[int, int]) -> int | tuple[int, ...]:
        values = self.pixels[:, xy[1], xy[0]].tolist()
        return values[0] if self.mode == "L" else tuple(values)

    def tobytes(self) -> bytes:
        return to_bytes(self.pixels.permute(1, 2, 0))

    def copy(self) -> "Image":
        return Image(self.pixels)

    def split(self) -> tuple["Image", ...]:
        return tuple(map(Image, self.pixels.split(1, -3)))

    def _colours_and_alpha(self) -> tuple[torch.Tensor, torch.Tensor | None]:
        if not self.mode.endswith("A"):
            return self.pixels, None
        return self.pixels[..., :-1, :, :], self.pixels[..., -1:, :, :]

    def convert(self, mode: str) -> "Image":
        """The picture in the mode L, LA, RGB or RGBA. Alpha is dropped, not blended, as in Pillow."""
        if mode not in MODES:
            raise ValueError(f"conversion from {self.mode} to {mode} not supported: use {', '.join(MODES)}")
        colours, alpha = self._colours_and_alpha()
        if mode.startswith("RGB"):
            colours = colours.expand(*colours.shape[:-3], 3, -1, -1)
        elif colours.shape[-3] == 3:
            red, green, blue = colours.int().split(1, -3)
            colours = ((red * 19595 + green * 38470 + blue * 7471 + 32768) // 65536).byte()
        if not mode.endswith("A"):
            return Image(colours)
        opaque = torch.full_like(colours[..., :1, :, :], 255)
        return Image(torch.cat([colours, opaque if alpha is None else alpha], -3))

    def _resampled(self, filter: str, resample: Callable[[torch.Tensor], torch.Tensor]) -> "Image":
        """Weighs colours by their alpha meanwhile, so that those of clear pixels do not bleed out."""
        colours, alpha = self._colours_and_alpha()
        if alpha is None or filter == "nearest":
            return Image(resample(self.pixels))
        weighted = ((colours.int() * alpha + 127) // 255).byte()
        colours, alpha = resample(torch.cat([weighted, alpha], -3)).split(colours.shape[-3], -3)
        restored = (colours.int() * 255 // alpha.clamp(min=1)).clamp(max=255).byte()
        return Image(torch.cat([torch.where(alpha == 0, colours, restored), alpha], -3))

    def resize(self, size: Sequence[int], resample: int | None = None) -> "Image":
        """The picture at `size`, which is (width, height). `resample` is Pillow's number for a filter."""
        width, height = size
        if (width, height) == self.size:
            return self
        filter = "bicubic" if resample is None else PILLOW_FILTERS[resample]
        # Each pass rounds, so their order shows. Pillow starts with the rows if they shrink much more.
        rows_first = self.height - height > max(2 * (self.width - width), 0)

        def resampled(pixels: torch.Tensor) -> torch.Tensor:
            if rows_first:
                pixels = runtime.resample_pixels(pixels, height, self.width, filter, True)
            return runtime.resample_pixels(pixels, height, width, filter, True)

        return self._resampled(filter, resampled)

    def crop(self, box: Sequence[float]) -> "Image":
        """The part within (left, top, right, bottom)."""
        from .transforms.functional import crop

        left, top, right, bottom = map(round, box)
        return crop(self, top, left, bottom - top, right - left)

    def rotate(self, angle: float, resample: int = 0, expand: bool = False) -> "Image":
        """The picture turned anticlockwise by `angle` degrees."""
        from .transforms.functional import rotate

        return rotate(self, angle, resample, expand)

    def _encoded(self, format: str, quality: int = 75) -> bytes:
        if format == "png":
            return self._repr_png_()
        if format not in ("jpg", "jpeg", "webp"):
            raise ValueError(f"unknown file extension: {format!r}. Pictures are saved as PNG, JPEG or WebP")
        if format != "webp" and self.mode.endswith("A"):
            raise OSError(f"cannot write mode {self.mode} as JPEG")
        return _codecs.encode_lossy(self.pixels, format.replace("jpg", "jpeg"), quality)

    def save(self, fp: Any, format: str | None = None, *, quality: int = 75) -> None:
        """Writes a PNG, JPEG or WebP file to a path or to an open file."""
        is_path = isinstance(fp, (str, os.PathLike))
        format = format or Path(fp if is_path else getattr(fp, "name", "")).suffix[1:]
        (Path(fp).write_bytes if is_path else fp.write)(self._encoded(format.lower(), quality))

    def show(self) -> None:
        from IPython.display import display  # type: ignore[import-not-found, unused-ignore]

        display(self)

    def _repr_png_(self) -> bytes:
        return _codecs.encode_png(self.tobytes(), self.mode, self.size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        shape = (self.height, self.width) if self.mode == "L" else (self.height, self.width, -1)
        return numpy.frombuffer(self.tobytes(), "uint8").reshape(shape).astype(dtype or "uint8")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Image) and torch.equal(self.pixels, other.pixels)

    def __repr__(self) -> str:
        return f"<Image mode={self.mode} size={self.width}x{self.height}>"


def is_pillow(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def from_pillow(image: Any) -> Image:
    if image.mode not in MODES:
        raise TypeError(f"PIL images of mode {image.mode} are not supported: call .convert('RGB') first")
    width, height = image.size
    return Image(from_bytes(image.tobytes(), torch.uint8, (height, width, len(image.mode))).permute(2, 0, 1))


def to_pillow(image: Image) -> Any:
    return sys.modules["PIL.Image"].frombytes(image.mode, image.size, image.tobytes())
