"""The Wishart distribution."""

import math
from typing import Any

import torch

from .._tensor import Tensor
from . import constraints
from .chi2 import Chi2
from .distribution import Batched, Shape, Value
from .multivariate_normal import MultivariateNormal
from .utils import lazy_property


def _diagonal(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=-2, dim2=-1)


class Wishart(Batched):
    """The sum of the outer products of `df` draws from a centred `MultivariateNormal`."""

    arg_constraints: Any = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
        "df": constraints.positive,
    }
    support = constraints.positive_definite
    has_rsample = True

    def __init__(
        self,
        df: Value,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = (covariance_matrix, precision_matrix, scale_tril)
        given = [matrix for matrix in forms if matrix is not None]
        if len(given) != 1:
            raise AssertionError(
                "Exactly one of covariance_matrix or precision_matrix or scale_tril may be specified."
            )
        degrees, size = torch.as_tensor(df, dtype=given[0].dtype), given[0].shape[-1]
        if (degrees <= size - 1).any():
            raise ValueError(f"Value of df={df} expected to be greater than ndim - 1 = {size - 1}.")
        self._normal = MultivariateNormal(degrees.new_zeros(*degrees.shape, size), *forms, validate_args)
        vars(self).update(
            {name: part for name, part in vars(self._normal).items() if name in self.arg_constraints}
        )
        self.df = degrees.expand(self._normal.batch_shape)
        super().__init__(self._normal.batch_shape, (size, size), validate_args)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._normal.covariance_matrix

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._normal.precision_matrix

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._normal.scale_tril

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self._event_shape[0] - 1
        return excess.masked_fill(excess <= 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        spread = _diagonal(self.covariance_matrix)
        return self.df[..., None, None] * (
            self.covariance_matrix**2 + spread[..., None] * spread[..., None, :]
        )

    def _falling_degrees(self) -> Tensor:
        return self.df[..., None] - torch.arange(self._event_shape[0], dtype=self.df.dtype)

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """A draw that rounding made singular is made again."""
        sample = self._draw(sample_shape)
        # PyTorch first replaces the draws that are sound, and a seed must give its numbers.
        again = self._in_any_of_batch(self.support.check(sample))
        for _ in range(10 if max_try_correction is None else max_try_correction):
            if not again.any():
                break
            sample[again] = self._draw(again[again].shape)
            again = self._in_any_of_batch(~self.support.check(sample))
        return sample

    def _in_any_of_batch(self, marks: Tensor) -> Tensor:
        return marks.flatten(-len(self._batch_shape)).any(-1) if self._batch_shape else marks

    def _draw(self, sample_shape: Shape) -> Tensor:
        """By Bartlett's decomposition."""
        size = self._event_shape[0]
        lower = Chi2(self._falling_degrees()).rsample(sample_shape).sqrt()
        lower = lower.clamp(min=torch.finfo(lower.dtype).eps).diag_embed()
        rows, columns = torch.tril_indices(size, size, -1)
        lower[..., rows, columns] = torch.randn(*lower.shape[:-2], len(rows), dtype=lower.dtype)
        factor = self.scale_tril @ lower
        return factor @ factor.mT

    def _log_normalizer(self) -> Tensor:
        size = self._event_shape[0]
        return self.df * self._log_determinant() / 2 + torch.mvlgamma(self.df / 2, size)

    def _log_determinant(self) -> Tensor:
        """Of twice the covariance."""
        return 2 * _diagonal(self.scale_tril).log().sum(-1) + self._event_shape[0] * math.log(2)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        power = (self.df - self._event_shape[0] - 1) * torch.linalg.slogdet(value).logabsdet
        return (power - (self.precision_matrix * value.mT).sum((-2, -1))) / 2 - self._log_normalizer()

    def entropy(self) -> Tensor:
        size = self._event_shape[0]
        mean_log_determinant = (self._falling_degrees() / 2).digamma().sum(-1) + self._log_determinant()
        return self._log_normalizer() + (self.df * size - (self.df - size - 1) * mean_log_determinant) / 2
