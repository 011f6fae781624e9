"""Layers that models are built from, and functions of bounding boxes."""

from torch._submodules import load_on_use

from .boxes import *
from .misc import Conv2dNormActivation, FrozenBatchNorm2d, Layer, SqueezeExcitation, StochasticDepth

__getattr__ = load_on_use(__name__)
