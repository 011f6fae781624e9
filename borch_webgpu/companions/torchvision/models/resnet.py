"""ResNet (He and others, 2015), with its wide and grouped relatives."""

from collections.abc import Sequence

import torch
from torch import nn

from ..ops import Layer
from ._parts import initialize
from ._registry import builder
from ._weights import Weights, weights_enum

__all__ = [
    "ResNeXt50_32X4D_Weights",
    "ResNet",
    "ResNet101_Weights",
    "ResNet152_Weights",
    "ResNet18_Weights",
    "ResNet34_Weights",
    "ResNet50_Weights",
    "Wide_ResNet50_2_Weights",
    "resnet101",
    "resnet152",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnext50_32x4d",
    "wide_resnet50_2",
]


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class _Residual(nn.Module):
    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        width = int(planes * base_width / 64) * groups
        self._add_layers(
            inplanes, width, planes * self.expansion, stride, groups, dilation, norm_layer or nn.BatchNorm2d
        )
        self.downsample, self.stride = downsample, stride

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.relu(self._branch(x) + (x if self.downsample is None else self.downsample(x)))


class BasicBlock(_Residual):
    """Adds two 3 x 3 convolutions of the input to the input."""

    def _add_layers(
        self, inputs: int, width: int, outputs: int, stride: int, groups: int, dilation: int, norm: Layer
    ) -> None:
        if width != outputs or dilation != 1:
            raise ValueError("BasicBlock only supports groups=1, base_width=64 and dilation=1")
        self.conv1, self.bn1 = conv3x3(inputs, width, stride), norm(width)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(width, outputs), norm(outputs)

    def _branch(self, x: torch.Tensor) -> torch.Tensor:
        return self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))


class Bottleneck(_Residual):
    """Narrows the input, convolves it, widens it again, and adds that to the input."""

    expansion = 4

    def _add_layers(
        self, inputs: int, width: int, outputs: int, stride: int, groups: int, dilation: int, norm: Layer
    ) -> None:
        self.conv1, self.bn1 = conv1x1(inputs, width), norm(width)
        self.conv2, self.bn2 = conv3x3(width, width, stride, groups, dilation), norm(width)
        self.conv3, self.bn3 = conv1x1(width, outputs), norm(outputs)
        self.relu = nn.ReLU(inplace=True)

    def _branch(self, x: torch.Tensor) -> torch.Tensor:
        narrowed = self.relu(self.bn1(self.conv1(x)))
        return self.bn3(self.conv3(self.relu(self.bn2(self.conv2(narrowed)))))


class ResNet(nn.Module):
    """Four stages of residual blocks, with `layers[i]` blocks in stage i."""

    def __init__(
        self,
        block: type[_Residual],
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: Layer | None = None,
    ) -> None:
        super().__init__()
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.inplanes, self.dilation, self.groups, self.base_width = 64, 1, groups, width_per_group
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), self._norm_layer(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        dilated = [False, *(replace_stride_with_dilation or [False] * 3)]
        for stage, (count, dilate) in enumerate(zip(layers, dilated, strict=True)):
            blocks = self._make_layer(block, 64 * 2**stage, count, 2 if stage else 1, dilate)
            self.add_module(f"layer{stage + 1}", blocks)
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(self.inplanes, num_classes)
        initialize(self)
        for part in self.modules():
            if zero_init_residual and isinstance(part, _Residual):
                nn.init.zeros_((part.bn3 if isinstance(part, Bottleneck) else part.bn2).weight)

    def _make_layer(
        self, block: type[_Residual], planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        inputs, outputs, norm = self.inplanes, planes * block.expansion, self._norm_layer
        first_dilation = self.dilation
        if dilate:
            self.dilation, stride = self.dilation * stride, 1
        keeps_shape = stride == 1 and inputs == outputs
        shortcut = None if keeps_shape else nn.Sequential(conv1x1(inputs, outputs, stride), norm(outputs))
        self.inplanes = outputs
        return nn.Sequential(
            block(inputs, planes, stride, shortcut, self.groups, self.base_width, first_dilation, norm),
            *(
                block(outputs, planes, 1, None, self.groups, self.base_width, self.dilation, norm)
                for _ in range(1, blocks)
            ),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))


ResNet18_Weights = weights_enum("ResNet18_Weights")
ResNet34_Weights = weights_enum("ResNet34_Weights")
ResNet50_Weights = weights_enum("ResNet50_Weights", second=Weights(232))
ResNet101_Weights = weights_enum("ResNet101_Weights", second=Weights(232))
ResNet152_Weights = weights_enum("ResNet152_Weights", second=Weights(232))
ResNeXt50_32X4D_Weights = weights_enum("ResNeXt50_32X4D_Weights", second=Weights(232))
Wide_ResNet50_2_Weights = weights_enum("Wide_ResNet50_2_Weights", second=Weights(232))

resnet18 = builder("resnet18", ResNet18_Weights, ResNet, BasicBlock, (2, 2, 2, 2))
resnet34 = builder("resnet34", ResNet34_Weights, ResNet, BasicBlock, (3, 4, 6, 3))
resnet50 = builder("resnet50", ResNet50_Weights, ResNet, Bottleneck, (3, 4, 6, 3))
resnet101 = builder("resnet101", ResNet101_Weights, ResNet, Bottleneck, (3, 4, 23, 3))
resnet152 = builder("resnet152", ResNet152_Weights, ResNet, Bottleneck, (3, 8, 36, 3))
resnext50_32x4d = builder(
    "resnext50_32x4d", ResNeXt50_32X4D_Weights, ResNet, Bottleneck, (3, 4, 6, 3), groups=32, width_per_group=4
)
wide_resnet50_2 = builder(
    "wide_resnet50_2", Wide_ResNet50_2_Weights, ResNet, Bottleneck, (3, 4, 6, 3), width_per_group=128
)
