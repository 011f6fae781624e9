"""A weight as a length `<name>_g` times a direction `<name>_v`, put together before each call."""

from typing import Any

from ..._tensor import Tensor
from ..parameter import Parameter


def norm_of_slices(weight: Tensor, dim: int | None) -> Tensor:
    """The length of each slice along `dim`; for None or -1, of the whole."""
    if dim is None or dim == -1:
        return weight.norm()
    others = [other for other in range(weight.dim()) if other != dim % weight.dim()]
    return weight.norm(2, others, keepdim=True) if others else weight.abs()


def rescaled(length: Tensor, direction: Tensor, dim: int | None) -> Tensor:
    return direction * (length / norm_of_slices(direction, dim))


def take_hook(module: Any, kind: type, name: str, label: str) -> Any:
    """Removes and returns the hook of this kind that computes `name`."""
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and vars(hook)["name"] == name:
            return module._forward_pre_hooks.pop(key)
    raise ValueError(f"{label} of '{name}' not found in {module}")


class WeightNorm:
    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def __call__(self, module: Any, inputs: Any) -> None:
        parts = (getattr(module, f"{self.name}_{part}") for part in "gv")
        setattr(module, self.name, rescaled(next(parts), next(parts), self.dim))


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    weight = module._parameters.pop(name).detach()
    module.register_parameter(f"{name}_g", Parameter(norm_of_slices(weight, dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    hook = WeightNorm(name, dim)
    hook(module, ())
    module.register_forward_pre_hook(hook)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    take_hook(module, WeightNorm, name, "weight_norm")(module, ())
    del module._parameters[f"{name}_g"], module._parameters[f"{name}_v"]
    setattr(module, name, Parameter(getattr(module, name)))
    return module
