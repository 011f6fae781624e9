"""VGG (Simonyan and Zisserman, 2014)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from ._parts import initialize, small_normal
from ._registry import builder
from ._weights import weights_enum

__all__ = [
    "VGG",
    "VGG11_BN_Weights",
    "VGG11_Weights",
    "VGG13_BN_Weights",
    "VGG13_Weights",
    "VGG16_BN_Weights",
    "VGG16_Weights",
    "VGG19_BN_Weights",
    "VGG19_Weights",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]


class VGG(nn.Module):
    """The convolutions in `features`, and three linear layers."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features = features
        self.avgpool = nn.AdaptiveAvgPool2d((7, 7))
        self.classifier = nn.Sequential(
            *(nn.Linear(512 * 7 * 7, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)),
            *(nn.Linear(4096, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)),
            nn.Linear(4096, num_classes),
        )
        if init_weights:
            initialize(self, linear=small_normal)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.avgpool(self.features(x)).flatten(1))


def _vgg(convolutions_per_stage: Sequence[int], batch_norm: bool = False, **options: Any) -> VGG:
    features, inputs = nn.Sequential(), 3
    for count, outputs in zip(convolutions_per_stage, (64, 128, 256, 512, 512), strict=True):
        for _ in range(count):
            features.append(nn.Conv2d(inputs, outputs, 3, padding=1))
            if batch_norm:
                features.append(nn.BatchNorm2d(outputs))
            features.append(nn.ReLU(inplace=True))
            inputs = outputs
        features.append(nn.MaxPool2d(2, 2))
    return VGG(features, **options)


VGG11_Weights, VGG11_BN_Weights = weights_enum("VGG11_Weights"), weights_enum("VGG11_BN_Weights")
VGG13_Weights, VGG13_BN_Weights = weights_enum("VGG13_Weights"), weights_enum("VGG13_BN_Weights")
VGG16_Weights, VGG16_BN_Weights = weights_enum("VGG16_Weights"), weights_enum("VGG16_BN_Weights")
VGG19_Weights, VGG19_BN_Weights = weights_enum("VGG19_Weights"), weights_enum("VGG19_BN_Weights")

vgg11 = builder("vgg11", VGG11_Weights, _vgg, (1, 1, 2, 2, 2))
vgg11_bn = builder("vgg11_bn", VGG11_BN_Weights, _vgg, (1, 1, 2, 2, 2), batch_norm=True)
vgg13 = builder("vgg13", VGG13_Weights, _vgg, (2, 2, 2, 2, 2))
vgg13_bn = builder("vgg13_bn", VGG13_BN_Weights, _vgg, (2, 2, 2, 2, 2), batch_norm=True)
vgg16 = builder("vgg16", VGG16_Weights, _vgg, (2, 2, 3, 3, 3))
vgg16_bn = builder("vgg16_bn", VGG16_BN_Weights, _vgg, (2, 2, 3, 3, 3), batch_norm=True)
vgg19 = builder("vgg19", VGG19_Weights, _vgg, (2, 2, 4, 4, 4))
vgg19_bn = builder("vgg19_bn", VGG19_BN_Weights, _vgg, (2, 2, 4, 4, 4), batch_norm=True)
