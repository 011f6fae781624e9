"""The tensor subclass by which the v2 transforms tell images from labels."""

from typing import Any

import torch

from . import _pil
from .transforms.functional import pil_to_tensor


class Image(torch.Tensor):
    """A tensor of shape (..., channels, height, width). Ops on it give plain tensors."""

    __torch_function__: Any = torch._C._disabled_torch_function_impl

    def __new__(cls, data: Any, *, dtype: Any = None, device: Any = None) -> Any:
        tensor = torch.as_tensor(
            pil_to_tensor(data) if _pil.is_image(data) else data, dtype=dtype, device=device
        )
        if tensor.ndim < 2:
            raise ValueError(f"Tensor must be 2D or higher, got {tensor.ndim}D tensor.")
        return (tensor[None] if tensor.ndim == 2 else tensor).as_subclass(cls)
