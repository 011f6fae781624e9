"""The Laplace distribution."""

import torch

from .._tensor import Tensor
from .distribution import LocationScale, Shape


class Laplace(LocationScale):
    """Density `exp(-|x - loc| / scale) / (2 * scale)`."""

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale**2

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._from_signed(
            self._blank(self.loc, sample_shape).uniform_(torch.finfo(self.loc.dtype).eps - 1, 1)
        )

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        z = self._standardised(value)
        return 0.5 - 0.5 * z.sign() * (-z.abs()).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self._from_signed(2 * value - 1)

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()

    def _from_signed(self, quantile: Tensor) -> Tensor:
        """The value at a quantile that runs from -1 to 1."""
        return self.loc - self.scale * quantile.sign() * (-quantile.abs()).log1p()
