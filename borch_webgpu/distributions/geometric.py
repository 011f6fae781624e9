"""The geometric distribution."""

import torch

from .._tensor import Tensor
from ..nn import functional as F
from . import constraints
from .distribution import Shape, Trials


class Geometric(Trials):
    """The number of failures before the first success."""

    support = constraints.nonnegative_integer

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return torch.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        uniform = self._blank(self.probs, sample_shape).uniform_(torch.finfo(self.probs.dtype).tiny, 1)
        return (uniform.log() / (-self.probs.detach()).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        failing = torch.where((self.probs == 1) & (value == 0), 0, self.probs)
        return value * (-failing).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none") / self.probs

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if "probs" in vars(self) and not (self.probs > 0).all():
            raise ValueError(
                f"Expected parameter probs (Tensor of shape {tuple(self.probs.shape)}) "
                f"of distribution {self!r} to be positive but found invalid values:\n{self.probs}"
            )
