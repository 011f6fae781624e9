"""Instance norm."""

import warnings
from typing import Any

from ..._tensor import Tensor
from .. import functional as F
from .batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        dim = self._input_ranks.index(input.dim())
        if input.shape[dim] != self.num_features:
            problem = (
                f"expected input's size at dim={dim} to match num_features ({self.num_features}), "
                f"but got: {input.shape[dim]}."
            )
            if self.affine:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=2)
        batch = input if dim else input.unsqueeze(0)
        measuring = self.training or not self.track_running_stats
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        result = F.instance_norm(batch, *tensors, measuring, self.momentum or 0.0, self.eps)
        return result if dim else result.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardizes each channel of each of a batch of sequences by itself."""

    _input_ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardizes each channel of each of a batch of images by itself."""

    _input_ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Standardizes each channel of each of a batch of volumes by itself."""

    _input_ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm1d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm1d
    _input_ranks = InstanceNorm1d._input_ranks


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm2d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm2d
    _input_ranks = InstanceNorm2d._input_ranks


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm3d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm3d
    _input_ranks = InstanceNorm3d._input_ranks
