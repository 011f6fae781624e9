"""The functions of `transforms.functional`, and the names that v2 adds."""

from typing import Any

import torch

from ... import tv_tensors
from ..._image import Image, is_pillow
from .. import functional as _first
from ..functional import *  # noqa: F403
from ..functional import convert_image_dtype, get_dimensions, get_image_num_channels, hflip, vflip
from ..functional._conversion import channels_first, is_array

horizontal_flip, vertical_flip, get_num_channels = hflip, vflip, get_image_num_channels


def resize(inpt: Any, *args: Any, **keywords: Any) -> Any:  # type: ignore[no-redef]
    """As in the first version, except that uint8 tensors are rounded as pictures are."""
    return _first.resize(inpt, *args, **keywords, _like_pillow=True)


def get_size(inpt: Any) -> list[int]:
    """[height, width]"""
    return get_dimensions(inpt)[1:]


def to_image(inpt: Any) -> tv_tensors.Image:
    """A picture, an array or a tensor as an image tensor. The values are not scaled."""
    if is_array(inpt):
        return tv_tensors.Image(channels_first(inpt))
    if not (isinstance(inpt, (torch.Tensor, Image)) or is_pillow(inpt)):
        raise TypeError(
            f"Input can either be a pure Tensor, a numpy array, or a PIL image, but got {type(inpt)} instead."
        )
    return tv_tensors.Image(inpt)


def to_dtype(inpt: torch.Tensor, dtype: torch.dtype = torch.float32, scale: bool = False) -> torch.Tensor:
    """With `scale`, white stays white."""
    return convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)
