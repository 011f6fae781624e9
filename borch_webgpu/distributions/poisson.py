"""The Poisson distribution."""

from typing import Any

import torch

from .._tensor import Tensor
from . import constraints
from .distribution import Batched, Shape, Value
from .utils import broadcast_all


class Poisson(Batched):
    """The number of independent events, when `rate` are expected."""

    arg_constraints: Any = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    rate: Tensor

    def __init__(self, rate: Value, validate_args: bool | None = None) -> None:
        self._broadcast(validate_args, rate=rate)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return torch.poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        rate, count = broadcast_all(self.rate, value)
        return count.xlogy(rate) - rate - (count + 1).lgamma()
