"""Schedules for the learning rate."""

from ._base import LRScheduler, _LRScheduler
from ._combined import ChainedScheduler, SequentialLR
from ._cyclic import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from ._decay import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from ._plateau import ReduceLROnPlateau

# A pickled scheduler names the module in which PyTorch has it.
for _kind in list(globals().values()):
    if isinstance(_kind, type):
        _kind.__module__ = __name__
