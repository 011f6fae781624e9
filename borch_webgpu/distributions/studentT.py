"""Student's t distribution."""

import math
from typing import Any

import torch

from .._core.forwarding import runtime
from .._tensor import Tensor
from . import constraints
from .distribution import LocationScale, Shape, Value


class StudentT(LocationScale):
    """A bell with heavier tails than the normal, the more so the smaller `df` is."""

    arg_constraints: Any = {"df": constraints.positive, **LocationScale.arg_constraints}
    df: Tensor

    def __init__(
        self, df: Value, loc: Value = 0.0, scale: Value = 1.0, validate_args: bool | None = None
    ) -> None:
        self._broadcast(validate_args, df=df, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        excess = torch.where(self.df > 2, self.df - 2, 1)
        finite = self.scale**2 * self.df / excess
        return finite.masked_fill(self.df <= 2, math.inf).masked_fill(self.df <= 1, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        normal = self._blank(self.df, sample_shape).normal_()
        chi_squared = 2 * runtime.standard_gamma((self.df / 2).expand(normal.shape))
        return self.loc + self.scale * normal * (chi_squared / self.df).rsqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        return (
            -(self.df + 1) / 2 * (self._standardised(value) ** 2 / self.df).log1p() - self._log_normaliser()
        )

    def entropy(self) -> Tensor:
        half = (self.df + 1) / 2
        return half * (half.digamma() - (self.df / 2).digamma()) + self._log_normaliser()

    def _log_normaliser(self) -> Tensor:
        gammas = (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()
        return self.scale.log() + (math.pi * self.df).log() / 2 + gammas
