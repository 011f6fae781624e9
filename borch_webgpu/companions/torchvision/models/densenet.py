"""DenseNet (Huang and others, 2016)."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from ._parts import initialize
from ._registry import builder
from ._weights import weights_enum

__all__ = [
    "DenseNet",
    "DenseNet121_Weights",
    "DenseNet161_Weights",
    "DenseNet169_Weights",
    "DenseNet201_Weights",
    "densenet121",
    "densenet161",
    "densenet169",
    "densenet201",
]


class _DenseLayer(nn.Module):
    def __init__(self, inputs: int, growth_rate: int, bn_size: int, drop_rate: float) -> None:
        super().__init__()
        width = bn_size * growth_rate
        self.norm1, self.relu1 = nn.BatchNorm2d(inputs), nn.ReLU(inplace=True)
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.norm2, self.relu2 = nn.BatchNorm2d(width), nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(width, growth_rate, 3, padding=1, bias=False)
        self.drop_rate = drop_rate

    def forward(self, earlier: list[torch.Tensor]) -> torch.Tensor:
        narrowed = self.conv1(self.relu1(self.norm1(torch.cat(earlier, 1))))
        grown = self.conv2(self.relu2(self.norm2(narrowed)))
        return F.dropout(grown, self.drop_rate, self.training) if self.drop_rate else grown


class _DenseBlock(nn.ModuleDict):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        features = [x]
        for layer in self.values():
            features.append(layer(features))
        return torch.cat(features, 1)


class _Transition(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm2d(inputs), nn.ReLU(inplace=True)
        self.conv, self.pool = nn.Conv2d(inputs, outputs, 1, bias=False), nn.AvgPool2d(2, 2)


class DenseNet(nn.Module):
    """Blocks in which every layer sees the outputs of all the layers before it."""

    def __init__(
        self,
        growth_rate: int = 32,
        block_config: Sequence[int] = (6, 12, 24, 16),
        num_init_features: int = 64,
        bn_size: int = 4,
        drop_rate: float = 0,
        num_classes: int = 1000,
    ) -> None:
        super().__init__()
        channels = num_init_features
        self.features = features = nn.Sequential()
        features.conv0 = nn.Conv2d(3, channels, 7, stride=2, padding=3, bias=False)
        features.norm0, features.relu0 = nn.BatchNorm2d(channels), nn.ReLU(inplace=True)
        features.pool0 = nn.MaxPool2d(3, stride=2, padding=1)
        for number, count in enumerate(block_config, 1):
            block = _DenseBlock()
            for layer in range(1, count + 1):
                block[f"denselayer{layer}"] = _DenseLayer(channels, growth_rate, bn_size, drop_rate)
                channels += growth_rate
            features.add_module(f"denseblock{number}", block)
            if number < len(block_config):
                features.add_module(f"transition{number}", _Transition(channels, channels // 2))
                channels //= 2
        features.norm5 = nn.BatchNorm2d(channels)
        self.classifier = nn.Linear(channels, num_classes)
        initialize(self, "fan_in")
        nn.init.zeros_(self.get_parameter("classifier.bias"))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classifier(F.relu(self.features(x)).mean((2, 3)))

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **keywords: Any) -> Any:
        """Also takes torchvision's published checkpoints, which still say `norm.1` for `norm1`."""
        renamed = {
            re.sub(r"(denselayer\d+\.[a-z]+)\.(\d)", r"\1\2", key): value for key, value in state_dict.items()
        }
        return super().load_state_dict(
            state_dict if renamed.keys() == state_dict.keys() else renamed, *args, **keywords
        )


DenseNet121_Weights = weights_enum("DenseNet121_Weights")
DenseNet161_Weights = weights_enum("DenseNet161_Weights")
DenseNet169_Weights = weights_enum("DenseNet169_Weights")
DenseNet201_Weights = weights_enum("DenseNet201_Weights")

densenet121 = builder("densenet121", DenseNet121_Weights, DenseNet, 32, (6, 12, 24, 16), 64)
densenet161 = builder("densenet161", DenseNet161_Weights, DenseNet, 48, (6, 12, 36, 24), 96)
densenet169 = builder("densenet169", DenseNet169_Weights, DenseNet, 32, (6, 12, 32, 32), 64)
densenet201 = builder("densenet201", DenseNet201_Weights, DenseNet, 32, (6, 12, 48, 32), 64)
