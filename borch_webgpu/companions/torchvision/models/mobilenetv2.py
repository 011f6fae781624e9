"""MobileNetV2 (Sandler and others, 2018)."""

from collections.abc import Sequence

import torch
from torch import nn

from ..ops import Conv2dNormActivation, Layer
from ._parts import initialize, round_channels, small_normal
from ._registry import builder
from ._weights import Weights, weights_enum

__all__ = ["MobileNetV2", "MobileNet_V2_Weights", "mobilenet_v2"]

# (expansion, channels, blocks, stride)
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def _unit(
    inputs: int, outputs: int, kernel_size: int, norm: Layer, stride: int = 1, groups: int = 1
) -> nn.Module:
    return Conv2dNormActivation(inputs, outputs, kernel_size, stride, None, groups, norm, nn.ReLU6)


class InvertedResidual(nn.Module):
    """Widens the input, convolves each channel on its own, and narrows it again."""

    def __init__(
        self, inp: int, oup: int, stride: int, expand_ratio: float, norm_layer: Layer | None = None
    ) -> None:
        super().__init__()
        width, norm = round(inp * expand_ratio), norm_layer or nn.BatchNorm2d
        self.conv = nn.Sequential(
            *([] if expand_ratio == 1 else [_unit(inp, width, 1, norm)]),
            _unit(width, width, 3, norm, stride, groups=width),
            nn.Conv2d(width, oup, 1, bias=False),
            norm(oup),
        )
        self.stride, self.out_channels, self.use_res_connect = stride, oup, stride == 1 and inp == oup

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Module):
    """Stages of inverted residual blocks. `width_mult` scales the number of channels."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: Layer | None = None,
        norm_layer: Layer | None = None,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        block, norm = block or InvertedResidual, norm_layer or nn.BatchNorm2d
        inputs = round_channels(32 * width_mult, round_nearest)
        self.last_channel = round_channels(1280 * max(width_mult, 1), round_nearest)
        self.features = nn.Sequential(_unit(3, inputs, 3, norm, stride=2))
        for expansion, channels, count, first_stride in inverted_residual_setting or _STAGES:
            outputs = round_channels(channels * width_mult, round_nearest)
            for stride in [first_stride] + [1] * (count - 1):
                self.features.append(block(inputs, outputs, stride, expand_ratio=expansion, norm_layer=norm))
                inputs = outputs
        self.features.append(_unit(inputs, self.last_channel, 1, norm))
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(self.last_channel, num_classes))
        initialize(self, linear=small_normal)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.features(x).mean((2, 3)))


MobileNet_V2_Weights = weights_enum("MobileNet_V2_Weights", second=Weights(232))
mobilenet_v2 = builder("mobilenet_v2", MobileNet_V2_Weights, MobileNetV2)
