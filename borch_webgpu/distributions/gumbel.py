"""The Gumbel distribution."""

import math

import torch

from .._tensor import Tensor
from .distribution import LocationScale, Shape

EULER = 0.5772156649015329


class Gumbel(LocationScale):
    """The limit of the largest of many samples: `cdf(x) = exp(-exp((loc - x) / scale))`."""

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * EULER

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale) ** 2 / 6

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        limits = torch.finfo(self.loc.dtype)
        return self.icdf(self._blank(self.loc, sample_shape).uniform_() * (1 - limits.eps) + limits.tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._standardised(value)
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-(-self._standardised(value)).exp()).exp()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc - self.scale * (-value.log()).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + 1 + EULER
