"""Resizing, cropping, padding and flipping."""

import functools
from collections.abc import Sequence

import torch
from torch._core.forwarding import runtime
from torch.nn import functional as F

from ... import _pil
from ._inputs import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    Size,
    computed_in_floats,
    fill_values,
    get_dimensions,
    interpolation_mode,
    is_pil,
    pair,
    pillow_fill,
    pillow_filter,
)


def resized_shape(height: int, width: int, size: Size | None, max_size: int | None) -> tuple[int, int]:
    if isinstance(size, Sequence) and len(size) != 1:
        if len(size) != 2:
            raise ValueError(
                f"Size must be an int or a 1 or 2 element tuple/list, not a {len(size)} element tuple/list"
            )
        if max_size is not None:
            raise ValueError(
                "max_size should only be passed if size specifies the length of the smaller edge"
            )
        return size[0], size[1]
    short, long = sorted((height, width))
    if size is None:
        if max_size is None:
            raise ValueError("max_size must be an integer when size is None")
        short, long = int(max_size * short / long), max_size
    else:
        wanted = pair(size)[0]
        short, long = wanted, int(wanted * long / short)
        if max_size is not None and max_size <= wanted:
            raise ValueError(
                f"max_size = {max_size} must be strictly greater than the smaller edge size = {size}"
            )
        if max_size is not None and long > max_size:
            short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def resize(
    img: Picture,
    size: Size | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    _in_bytes: bool = False,
) -> Picture:
    """`size` is (height, width), or the length of the shorter side."""
    _, rows, columns = get_dimensions(img)
    height, width = shape = resized_shape(rows, columns, size, max_size)
    mode = interpolation_mode(interpolation)
    if shape == (rows, columns):
        return img
    if is_pil(img):
        return img.resize((width, height), pillow_filter(mode))
    smooth = bool(antialias) and mode in (InterpolationMode.BILINEAR, InterpolationMode.BICUBIC)
    if smooth and img.dtype == torch.uint8:
        # A photo as floats would outgrow a GPU buffer.
        return runtime.resample_pixels(img, height, width, mode.value, "bytes" if _in_bytes else "floats")
    smooth = smooth or (bool(antialias) and _in_bytes and mode is InterpolationMode.LANCZOS)
    if _in_bytes and img.dtype == torch.uint8:
        batch = F.interpolate(img.reshape(-1, *img.shape[-3:]), shape, mode=mode.value, antialias=smooth)
        return batch.reshape(*img.shape[:-2], *shape)
    return computed_in_floats(
        img, lambda batch: F.interpolate(batch, shape, mode=mode.value, antialias=smooth)
    )


@functools.lru_cache(maxsize=16)
def _source_places(length: int, before: int, after: int, mode: str) -> tuple[int, ...]:
    """A negative margin cuts the image before the other one is filled."""
    kept = list(range(max(-before, 0), length + min(after, 0)))
    places = range(-max(before, 0), len(kept) + max(after, 0))
    if mode == "edge":
        return tuple(kept[min(max(place, 0), len(kept) - 1)] for place in places)
    cycle = kept + (kept[::-1] if mode == "symmetric" else kept[-2:0:-1])
    return tuple(cycle[place % len(cycle)] for place in places)


def sides(padding: Size) -> list[int]:
    """[left, top, right, bottom]"""
    if type(padding) is int:
        return [padding] * 4
    values = list(padding) if isinstance(padding, Sequence) else [padding]
    if len(values) not in (1, 2, 4):
        raise ValueError(
            f"Padding must be an int or a 1, 2, or 4 element tuple, not a {len(values)} element tuple"
        )
    return values * (4 // len(values))


@functools.lru_cache(maxsize=16)
@torch.inference_mode(False)
def _as_index(places: tuple[int, ...]) -> torch.Tensor:
    return torch.keep_alive(torch.tensor(places))


def _taken(img: Picture, rows: tuple[int, ...], columns: tuple[int, ...]) -> Picture:
    if not is_pil(img):
        return img.index_select(-2, _as_index(rows)).index_select(-1, _as_index(columns))
    import numpy

    taken = _pil.Image.fromarray(numpy.asarray(img).take(rows, 0).take(columns, 1))
    if img.mode == "P":
        taken.putpalette(img.getpalette())
    return taken


def pad(img: Picture, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Picture:
    """`padding` is one width for all sides, (left and right, top and bottom), or (left, top, right, bottom)."""
    left, top, right, bottom = sides(padding)
    channels, height, width = get_dimensions(img)
    if padding_mode in ("edge", "reflect", "symmetric"):
        rows = _source_places(height, top, bottom, padding_mode)
        return _taken(img, rows, _source_places(width, left, right, padding_mode))
    if padding_mode != "constant":
        raise ValueError("Padding mode should be either constant, edge, reflect or symmetric")
    if is_pil(img):
        return _pil.ImageOps.expand(img, (left, top, right, bottom), pillow_fill(fill, img))
    values, margins = fill_values(fill, channels), (left, right, top, bottom)
    if len(set(values)) == 1:
        return F.pad(img, margins, value=values[0])
    planes = zip(img.unbind(-3), values, strict=True)
    return torch.stack([F.pad(plane, margins, value=value) for plane, value in planes], -3)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """What lies outside of the image is black."""
    if is_pil(img):
        return img.crop((left, top, left + width, top + height))
    below, beyond = top + height - img.shape[-2], left + width - img.shape[-1]
    if max(-top, -left, below, beyond) > 0:
        img = F.pad(img, [max(margin, 0) for margin in (-left, beyond, -top, below)])
        top, left = max(top, 0), max(left, 0)
    return img[..., top : top + height, left : left + width]


def padded_crop(img: Picture, padding: list[int], fill: Fill, mode: str, box: Sequence[int]) -> Picture:
    """`crop` of `pad`. Pillow's own crop is black outside of the image, which saves a step."""
    top, left, height, width = box
    if mode == "constant" and fill == 0 and min(padding) >= 0 and is_pil(img) and img.mode in ("RGB", "L"):
        return crop(img, top - padding[1], left - padding[0], height, width)
    return crop(pad(img, padding, fill, mode), *box)


def center_crop(img: Picture, output_size: Size) -> Picture:
    def start(length: int, wanted: int) -> int:
        return round((length - wanted) / 2) if wanted <= length else -((wanted - length) // 2)

    (_, height, width), (rows, columns) = get_dimensions(img), pair(output_size)
    return crop(img, start(height, rows), start(width, columns), rows, columns)


def resized_crop(
    img: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: Picture) -> Picture:
    return img.transpose(_pil.Image.Transpose.FLIP_LEFT_RIGHT) if is_pil(img) else img.flip(-1)


def vflip(img: Picture) -> Picture:
    return img.transpose(_pil.Image.Transpose.FLIP_TOP_BOTTOM) if is_pil(img) else img.flip(-2)


def five_crop(img: Picture, size: Size) -> tuple[Picture, ...]:
    """The top corners, the bottom corners and the centre."""
    (_, height, width), (rows, columns) = get_dimensions(img), pair(size)
    if rows > height or columns > width:
        raise ValueError(f"Requested crop size {size} is bigger than input size {(height, width)}")
    corners = [
        crop(img, top, left, rows, columns) for top in (0, height - rows) for left in (0, width - columns)
    ]
    return *corners, center_crop(img, size)


def ten_crop(img: Picture, size: Size, vertical_flip: bool = False) -> tuple[Picture, ...]:
    """The five crops of the image, and then those of its mirror image."""
    return five_crop(img, size) + five_crop((vflip if vertical_flip else hflip)(img), size)


def erase(
    img: torch.Tensor, i: int, j: int, h: int, w: int, v: torch.Tensor, inplace: bool = False
) -> torch.Tensor:
    """Fills `h` rows from `i` and `w` columns from `j` with `v`."""
    if not isinstance(img, torch.Tensor):
        raise TypeError(f"img should be Tensor Image. Got {type(img)}")
    erased = img if inplace else img.clone()
    erased[..., i : i + h, j : j + w] = v
    return erased
