"""A weight divided by its largest singular value, which power iteration tracks from call to call."""

from typing import Any

from ..._tensor import Tensor
from ...autograd import no_grad
from .. import functional as F
from ..parameter import Parameter
from .weight_norm import take_hook


def output_dim(module: Any, dim: int | None) -> int:
    return int(getattr(module, "transposed", False)) if dim is None else dim


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).flatten(1)


@no_grad()
def random_singular_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    return [F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


@no_grad()
def iterate(matrix: Tensor, first: Tensor, second: Tensor, steps: int, eps: float) -> None:
    """Moves the two vectors towards the leading left and right singular vectors."""
    for _ in range(steps):
        first.copy_(F.normalize(matrix.mv(second), dim=0, eps=eps))
        second.copy_(F.normalize(matrix.T.mv(first), dim=0, eps=eps))


def singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    # Copies, since a second call before the backward pass writes the vectors again.
    return u.clone().dot(matrix.mv(v.clone()))


class SpectralNorm:
    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def compute_weight(self, module: Any, do_power_iteration: bool) -> Tensor:
        weight, u, v = (getattr(module, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = as_matrix(weight, self.dim)
        iterate(matrix.T, v, u, self.n_power_iterations if do_power_iteration else 0, self.eps)
        return weight / singular_value(matrix, u, v)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))


class SpectralNormStateDictHook:
    """Without this note, PyTorch takes a state for one of an older layout."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Any, state: Any, prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Models pickled by PyTorch carry this, to convert states from before 1.0. Those fail to load here."""

    def __call__(self, *args: Any) -> None:
        pass


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    hook = SpectralNorm(name, n_power_iterations, output_dim(module, dim), eps)
    weight = module._parameters.pop(name)
    u, v = random_singular_vectors(as_matrix(weight, hook.dim), eps)
    module.register_parameter(f"{name}_orig", weight)
    setattr(module, name, weight.data)
    module.register_buffer(f"{name}_u", u)
    module.register_buffer(f"{name}_v", v)
    module.register_forward_pre_hook(hook)
    module.register_state_dict_post_hook(SpectralNormStateDictHook(hook))
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    weight = take_hook(module, SpectralNorm, name, "spectral_norm").compute_weight(module, False)
    for part in ("orig", "u", "v"):
        delattr(module, f"{name}_{part}")
    setattr(module, name, Parameter(weight))
    return module
