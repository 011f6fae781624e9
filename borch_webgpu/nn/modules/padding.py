"""Layers that add margins. `padding` is one width, or a pair for each dimension from the last backwards."""

from collections.abc import Sequence

from ..._tensor import Tensor
from .. import functional as F
from .module import Module

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _PadNd(Module):
    _dims: int
    _mode: str

    def __init__(self, padding: int | Sequence[int]) -> None:
        super().__init__()
        self.padding = tuple(padding) if isinstance(padding, Sequence) else (padding,) * (2 * self._dims)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: int | Sequence[int], value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: int | Sequence[int]) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ReflectionPad1d(_PadNd):
    """Pads a sequence with its mirror image."""

    _dims, _mode = 1, "reflect"


class ReflectionPad2d(_PadNd):
    """Pads an image with its mirror image."""

    _dims, _mode = 2, "reflect"


class ReflectionPad3d(_PadNd):
    """Pads a volume with its mirror image."""

    _dims, _mode = 3, "reflect"


class ReplicationPad1d(_PadNd):
    """Pads a sequence with copies of its edge."""

    _dims, _mode = 1, "replicate"


class ReplicationPad2d(_PadNd):
    """Pads an image with copies of its edge."""

    _dims, _mode = 2, "replicate"


class ReplicationPad3d(_PadNd):
    """Pads a volume with copies of its edge."""

    _dims, _mode = 3, "replicate"


class CircularPad1d(_PadNd):
    """Pads a sequence with what lies at the opposite edge."""

    _dims, _mode = 1, "circular"


class CircularPad2d(_PadNd):
    """Pads an image with what lies at the opposite edge."""

    _dims, _mode = 2, "circular"


class CircularPad3d(_PadNd):
    """Pads a volume with what lies at the opposite edge."""

    _dims, _mode = 3, "circular"


class ConstantPad1d(_ConstantPadNd):
    """Pads a sequence with `value`."""

    _dims = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads an image with `value`."""

    _dims = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads a volume with `value`."""

    _dims = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pads a sequence with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pads an image with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pads a volume with zeros."""
