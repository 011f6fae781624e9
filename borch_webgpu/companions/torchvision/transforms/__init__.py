"""Transforms as objects. After `torch.manual_seed`, the random ones draw what torchvision's draw."""

from . import functional
from ._augment import AutoAugment, RandAugment, TrivialAugmentWide
from ._colour import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from ._containers import Compose, Lambda, RandomApply, RandomChoice, RandomOrder
from ._conversion import ConvertImageDtype, Normalize, PILToTensor, ToPILImage, ToTensor
from ._geometry import (
    CenterCrop,
    FiveCrop,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomErasing,
    RandomHorizontalFlip,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
    TenCrop,
)
from ._policies import AutoAugmentPolicy
from .functional import InterpolationMode
