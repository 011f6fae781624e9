"""Arithmetic and initialisation that several models share."""

from collections.abc import Callable

import torch
from torch import nn


def round_channels(channels: float, multiple: int = 8) -> int:
    """The nearest multiple that is no more than a tenth below `channels`."""
    rounded = max(multiple, int(channels + multiple / 2) // multiple * multiple)
    return rounded + multiple if rounded < 0.9 * channels else rounded


def initialize(
    model: nn.Module, fan: str = "fan_out", linear: Callable[[torch.Tensor], object] | None = None
) -> None:
    """Draws the convolutions' weights as He and others do, and the linear layers' with `linear`, if given."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode=fan, nonlinearity="relu")
        elif isinstance(layer, nn.Linear) and linear is not None:
            linear(layer.weight)
        else:
            continue
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


def small_normal(weight: torch.Tensor) -> None:
    nn.init.normal_(weight, 0, 0.01)
