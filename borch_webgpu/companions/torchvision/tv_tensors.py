"""The tensor subclass by which the v2 transforms tell images from labels."""

from typing import Any

import torch

from . import _image


class Image(torch.Tensor):
    """A tensor of shape (..., channels, height, width). Ops on it give plain tensors."""

    def __new__(cls, data: Any, *, dtype: Any = None, device: Any = None) -> Any:
        if _image.is_pillow(data):
            data = _image.from_pillow(data)
        if isinstance(data, _image.Image):
            data = data.pixels.clone()
        tensor = torch.as_tensor(data, dtype=dtype, device=device)
        if tensor.ndim < 2:
            raise ValueError(f"Tensor must be 2D or higher, got {tensor.ndim}D tensor.")
        return (tensor[None] if tensor.ndim == 2 else tensor).as_subclass(cls)
