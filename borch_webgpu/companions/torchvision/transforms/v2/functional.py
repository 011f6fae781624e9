"""The functions of `transforms.functional`, and the names that v2 adds."""

from typing import Any

import torch

from ... import _pil, tv_tensors
from .. import functional as _first
from ..functional import *  # noqa: F403
from ..functional import convert_image_dtype, get_dimensions, get_image_num_channels, hflip, vflip
from ..functional._conversion import channels_first, is_array

horizontal_flip, vertical_flip, get_num_channels = hflip, vflip, get_image_num_channels


def resize(inpt: Any, *args: Any, **keywords: Any) -> Any:  # type: ignore[no-redef]
    """As in the first version, except that uint8 tensors are resized as bytes, and that Lanczos's filter is offered."""
    return _first.resize(inpt, *args, **keywords, _in_bytes=True)


def erase(inpt: Any, *args: Any, **keywords: Any) -> Any:  # type: ignore[no-redef]
    """As in the first version, except that it takes a PIL image too."""
    if not _pil.is_image(inpt):
        return _first.erase(inpt, *args, **keywords)
    return _first.to_pil_image(_first.erase(_first.pil_to_tensor(inpt), *args, **keywords), inpt.mode)


def grayscale_to_rgb(inpt: Any) -> Any:
    """A grey tensor with three equal channels, or a PIL image of any mode as RGB."""
    if _pil.is_image(inpt):
        return inpt.convert("RGB")
    return inpt if get_num_channels(inpt) >= 3 else _first.rgb_to_grayscale(inpt, 3)


def get_size(inpt: Any) -> list[int]:
    """[height, width]"""
    return get_dimensions(inpt)[1:]


def to_image(inpt: Any) -> tv_tensors.Image:
    """A PIL image, an array or a tensor as an image tensor. The values are not scaled."""
    if is_array(inpt):
        return tv_tensors.Image(channels_first(inpt))
    if not (isinstance(inpt, torch.Tensor) or _pil.is_image(inpt)):
        raise TypeError(
            f"Input can either be a pure Tensor, a numpy array, or a PIL image, but got {type(inpt)} instead."
        )
    return tv_tensors.Image(inpt)


def to_dtype(inpt: torch.Tensor, dtype: torch.dtype = torch.float32, scale: bool = False) -> torch.Tensor:
    """With `scale`, white stays white."""
    return convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)


to_dtype_image = to_dtype
