"""The multivariate normal distribution."""

import math
from typing import Any

import torch

from .._tensor import Tensor
from . import constraints
from .distribution import Batched, Shape
from .utils import (
    lazy_property,
)


def _solve_lower(lower: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(lower, right, upper=False)


def _inverse_of_lower(lower: Tensor) -> Tensor:
    return _solve_lower(lower, torch.eye(lower.shape[-1], dtype=lower.dtype))


class MultivariateNormal(Batched):
    """A Gaussian over vectors. Give one of the covariance, its inverse, or its Cholesky factor."""

    arg_constraints: Any = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True
    _unbatched = ("_factor",)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if loc.dim() < 1:
            raise ValueError("loc must be at least one-dimensional.")
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(
                "Exactly one of covariance_matrix or precision_matrix or scale_tril may be specified."
            )
        ((name, matrix),) = given
        if matrix.dim() < 2:
            raise ValueError(
                f"{name} must be at least two-dimensional, with optional leading batch dimensions"
            )
        batch_shape = torch.broadcast_shapes(matrix.shape[:-2], loc.shape[:-1])
        self.loc = loc.expand(*batch_shape, -1)
        vars(self)[name] = matrix.expand(*batch_shape, -1, -1)
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        # Not broadcast, so that a matrix that the batch shares is factored and inverted once.
        if name == "precision_matrix":
            self._factor = _inverse_of_lower(torch.linalg.cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT)
        else:
            self._factor = matrix if name == "scale_tril" else torch.linalg.cholesky(matrix)

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._for_each(self._factor)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._for_each(self._factor @ self._factor.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        inverse = _inverse_of_lower(self._factor)
        return self._for_each(inverse.mT @ inverse)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (self._factor**2).sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self._blank(self.loc, sample_shape).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._factor.mT).squeeze(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return -self._squared_distance(value) / 2 - self._log_normaliser()

    def entropy(self) -> Tensor:
        return (self._event_shape[0] / 2 + self._log_normaliser()).expand(self._batch_shape)

    def _squared_distance(self, value: Tensor) -> Tensor:
        whitened = (value - self.loc).unsqueeze(-2) @ _inverse_of_lower(self._factor).mT
        return (whitened**2).sum((-2, -1))

    def _log_normaliser(self) -> Tensor:
        return self._factor.diagonal(0, -2, -1).log().sum(-1) + self._event_shape[0] * math.log(math.tau) / 2

    def _for_each(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self._batch_shape, -1, -1)
