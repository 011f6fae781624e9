"""EfficientNet (Tan and Le, 2019)."""

import functools
import math

import torch
from torch import nn

from ..ops import Conv2dNormActivation, Layer, SqueezeExcitation, StochasticDepth
from ._parts import initialize, round_channels
from ._registry import builder
from ._weights import Weights, weights_enum

__all__ = [
    "EfficientNet",
    "EfficientNet_B0_Weights",
    "EfficientNet_B1_Weights",
    "EfficientNet_B2_Weights",
    "EfficientNet_B3_Weights",
    "efficientnet_b0",
    "efficientnet_b1",
    "efficientnet_b2",
    "efficientnet_b3",
]

# (expansion, kernel size, stride, channels, blocks) of B0
_STAGES = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)


class MBConv(nn.Module):
    """An inverted residual block that also weighs its channels, and that training sometimes skips."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        expansion: int,
        kernel_size: int,
        stride: int,
        skip: float,
        norm: Layer,
    ) -> None:
        super().__init__()
        width = round_channels(inputs * expansion)
        unit = functools.partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.SiLU)
        self.block = nn.Sequential(
            *([] if width == inputs else [unit(inputs, width, 1)]),
            unit(width, width, kernel_size, stride, groups=width),
            SqueezeExcitation(width, max(inputs // 4, 1), functools.partial(nn.SiLU, inplace=True)),
            unit(width, outputs, 1, activation_layer=None),
        )
        self.stochastic_depth = StochasticDepth(skip, "row")
        self.out_channels, self.use_res_connect = outputs, stride == 1 and inputs == outputs

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.stochastic_depth(self.block(x)) if self.use_res_connect else self.block(x)


def _small_uniform(weight: torch.Tensor) -> None:
    bound = 1 / math.sqrt(len(weight))
    nn.init.uniform_(weight, -bound, bound)


class EfficientNet(nn.Module):
    """B0, with its channels scaled by `width_mult` and its numbers of blocks by `depth_mult`."""

    def __init__(
        self,
        *,
        width_mult: float,
        depth_mult: float,
        dropout: float,
        stochastic_depth_prob: float = 0.2,
        num_classes: int = 1000,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        unit = functools.partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.SiLU)
        counts = [math.ceil(stage[-1] * depth_mult) for stage in _STAGES]
        skips = (stochastic_depth_prob * place / sum(counts) for place in range(sum(counts)))
        inputs = round_channels(32 * width_mult)
        self.features = nn.Sequential(unit(3, inputs, 3, stride=2))
        for (expansion, kernel_size, first_stride, channels, _), count in zip(_STAGES, counts, strict=True):
            stage, outputs = nn.Sequential(), round_channels(channels * width_mult)
            for stride in [first_stride] + [1] * (count - 1):
                stage.append(MBConv(inputs, outputs, expansion, kernel_size, stride, next(skips), norm))
                inputs = outputs
            self.features.append(stage)
        self.features.append(unit(inputs, 4 * inputs, 1))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(nn.Dropout(dropout, inplace=True), nn.Linear(4 * inputs, num_classes))
        initialize(self, linear=_small_uniform)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


EfficientNet_B0_Weights = weights_enum("EfficientNet_B0_Weights", Weights(256, 224, "bicubic"))
EfficientNet_B1_Weights = weights_enum(
    "EfficientNet_B1_Weights", Weights(256, 240, "bicubic"), Weights(255, 240)
)
EfficientNet_B2_Weights = weights_enum("EfficientNet_B2_Weights", Weights(288, 288, "bicubic"))
EfficientNet_B3_Weights = weights_enum("EfficientNet_B3_Weights", Weights(320, 300, "bicubic"))

efficientnet_b0 = builder(
    "efficientnet_b0", EfficientNet_B0_Weights, EfficientNet, width_mult=1.0, depth_mult=1.0, dropout=0.2
)
efficientnet_b1 = builder(
    "efficientnet_b1", EfficientNet_B1_Weights, EfficientNet, width_mult=1.0, depth_mult=1.1, dropout=0.2
)
efficientnet_b2 = builder(
    "efficientnet_b2", EfficientNet_B2_Weights, EfficientNet, width_mult=1.1, depth_mult=1.2, dropout=0.3
)
efficientnet_b3 = builder(
    "efficientnet_b3", EfficientNet_B3_Weights, EfficientNet, width_mult=1.2, depth_mult=1.4, dropout=0.3
)
