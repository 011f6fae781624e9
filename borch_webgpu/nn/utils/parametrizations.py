"""Weight and spectral normalisation as parametrizations."""

from typing import Any

from ..._tensor import Tensor
from .. import functional as F
from ..modules.module import Module
from .parametrize import register_parametrization
from .spectral_norm import as_matrix, iterate, output_dim, random_singular_vectors, singular_value
from .weight_norm import norm_of_slices, rescaled

__all__ = ["spectral_norm", "weight_norm"]

_WARM_UP_STEPS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return rescaled(weight_g, weight_v, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return norm_of_slices(weight, self.dim), weight


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps
        if weight.dim() > 1:
            matrix = as_matrix(weight, dim)
            for name, vector in zip(("_u", "_v"), random_singular_vectors(matrix, eps), strict=True):
                self.register_buffer(name, vector)
            iterate(matrix, self._u, self._v, _WARM_UP_STEPS, eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.dim() == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = as_matrix(weight, self.dim)
        iterate(matrix, self._u, self._v, self.n_power_iterations if self.training else 0, self.eps)
        return weight / singular_value(matrix, self._u, self._v)


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    return register_parametrization(module, name, _WeightNorm(dim), unsafe=True)


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    function = _SpectralNorm(getattr(module, name), n_power_iterations, output_dim(module, dim), eps)
    return register_parametrization(module, name, function)
