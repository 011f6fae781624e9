"""The negative binomial distribution."""

from typing import Any

import torch

from .._tensor import Tensor
from ..nn import functional as F
from . import constraints
from .distribution import Shape, Trials, Value
from .gamma import Gamma


class NegativeBinomial(Trials):
    """The number of successes before `total_count` failures."""

    arg_constraints: Any = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    total_count: Tensor

    def __init__(
        self,
        total_count: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._count_trials(total_count, probs, logits, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), validate_args=False)
        return torch.poisson(rates.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        trials = self.total_count + value
        ways = trials.lgamma() - (value + 1).lgamma() - self.total_count.lgamma()
        chance = value * F.logsigmoid(self.logits) + self.total_count * F.logsigmoid(-self.logits)
        return chance + ways.masked_fill(trials == 0, 0)
