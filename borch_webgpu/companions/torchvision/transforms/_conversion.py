"""Transforms between PIL images and tensors, and between ranges of values."""

from typing import Any

import torch

from . import functional as F
from ._base import Transform


class ToTensor(Transform):
    """A PIL image or an array as a tensor of shape (channels, height, width). Bytes are scaled to [0, 1]."""

    def _change(self, img: Any, drawn: None) -> torch.Tensor:
        return F.to_tensor(img)


class PILToTensor(Transform):
    """A PIL image as a tensor of shape (channels, height, width). The values are not scaled."""

    def _change(self, img: Any, drawn: None) -> torch.Tensor:
        return F.pil_to_tensor(img)


class ToPILImage(Transform):
    """A tensor or an array as a PIL image."""

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def _change(self, img: Any, drawn: None) -> Any:
        return F.to_pil_image(img, self.mode)

    def extra_repr(self) -> str:
        return "" if self.mode is None else f"mode={self.mode}"


class ConvertImageDtype(Transform):
    """Changes the dtype, and scales so that white stays white."""

    _suits_batches = True

    def __init__(self, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.dtype = dtype

    def _change(self, img: torch.Tensor, drawn: None) -> torch.Tensor:
        return F.convert_image_dtype(img, self.dtype)


class Normalize(Transform):
    """(image - mean) / std, with a mean and a deviation for each channel."""

    _shown = ("mean", "std")
    _suits_batches = True

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def _change(self, img: torch.Tensor, drawn: None) -> torch.Tensor:
        return F.normalize(img, self.mean, self.std, self.inplace)
