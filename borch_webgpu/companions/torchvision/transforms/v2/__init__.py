"""The second version of the transforms: they take whole samples, such as (image, label), and batches."""

from typing import Any

import torch

from ... import transforms as _first
from .._augment import Choices as _Choices
from .._base import below as _below
from .._base import uniform as _uniform
from .._policies import AutoAugmentPolicy
from .._policies import Steps as _Steps
from ..functional import InterpolationMode
from . import functional
from ._containers import Compose, Lambda, RandomApply, RandomChoice, RandomOrder
from ._samples import OverSamples as _OverSamples


class ToImage(_OverSamples):
    """PIL images, arrays and tensors as image tensors. The values are not scaled."""

    _suits_batches = _takes_arrays = True

    def _change(self, img: Any, drawn: None) -> torch.Tensor:
        return functional.to_image(img)


class ToDtype(_OverSamples):
    """Changes the dtype of images. With `scale`, white stays white."""

    _shown = ("scale",)
    _suits_batches, _takes_pil = True, False

    def __init__(self, dtype: torch.dtype, scale: bool = False) -> None:
        super().__init__()
        if not isinstance(dtype, torch.dtype):
            raise ValueError(f"dtype must be a torch.dtype, got {type(dtype)} instead")
        self.dtype, self.scale = dtype, scale

    def _change(self, img: torch.Tensor, drawn: None) -> torch.Tensor:
        return functional.to_dtype(img, self.dtype, self.scale)


class ToPureTensor(Lambda):
    """Image tensors as plain tensors."""

    _suits_batches = True

    def __init__(self) -> None:
        super().__init__(_plain, torch.Tensor)

    def extra_repr(self) -> str:
        return ""


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.as_subclass(torch.Tensor)


class Identity(_OverSamples):
    """Changes nothing."""

    _suits_batches = True

    def _change(self, img: Any, drawn: None) -> Any:
        return img


class RGB(_OverSamples):
    """Images with three channels, if they had fewer."""

    _suits_batches = True

    def _change(self, img: Any, drawn: None) -> Any:
        return functional.grayscale_to_rgb(img)


class _Policy(_OverSamples):
    """The second version draws a direction, and rounds a threshold, in its own way."""

    @staticmethod
    def _reverses() -> bool:
        return _uniform(0, 1) <= 0.5

    @staticmethod
    def _threshold(magnitude: int, bins: int) -> float:
        return 255 * torch.linspace(1.0, 0.0, bins)[magnitude].item()


class RandAugment(_Policy, _first.RandAugment):
    __doc__ = _first.RandAugment.__doc__


class TrivialAugmentWide(_Policy, _first.TrivialAugmentWide):
    __doc__ = _first.TrivialAugmentWide.__doc__


class AutoAugment(_Policy, _first.AutoAugment):
    __doc__ = _first.AutoAugment.__doc__

    def _chosen(self, steps: _Steps) -> _Choices:
        for change, probability, magnitude in steps:
            if _uniform(0, 1) <= probability:
                yield change, magnitude, self._goes_in_reverse(change)


class RandomCrop(_OverSamples, _first.RandomCrop):
    __doc__ = _first.RandomCrop.__doc__

    @staticmethod
    def _corner(spare_rows: int, spare_columns: int) -> tuple[int, int]:
        return spare_rows and _below(spare_rows + 1), spare_columns and _below(spare_columns + 1)


def _over_samples(first: type, **differences: Any) -> Any:
    namespace = {"__module__": __name__, "__doc__": first.__doc__, **differences}
    return type(first.__name__, (_OverSamples, first), namespace)


ToTensor = _over_samples(_first.ToTensor, _takes_tensors=False, _takes_arrays=True)
PILToTensor = _over_samples(_first.PILToTensor, _takes_tensors=False)
ToPILImage = _over_samples(_first.ToPILImage, _takes_pil=False, _takes_arrays=True)
ConvertImageDtype = _over_samples(_first.ConvertImageDtype, _takes_pil=False)
Resize = _over_samples(_first.Resize, _resize=staticmethod(functional.resize))
RandomResizedCrop = _over_samples(_first.RandomResizedCrop, _resize=staticmethod(functional.resize))
RandomErasing = _over_samples(_first.RandomErasing, _erase=staticmethod(functional.erase))

# The rest differ from the first version only in taking whole samples.
globals().update(
    (name, _over_samples(first))
    for name, first in vars(_first).items()
    if isinstance(first, type) and name not in globals()
)
