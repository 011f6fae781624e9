"""Adam for sparse gradients."""

import math
from collections.abc import Callable
from typing import Any

from .._tensor import Tensor
from ..autograd import no_grad
from ..sparse._places import add_at_
from ..sparse._tensor import SparseTensor
from ._fused import check_options, evaluate, options_from
from .optimizer import Group, Optimizer, Params


class SparseAdam(Optimizer):
    """Adam in which only the elements that a gradient stores have their averages and values changed."""

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        defaults = options_from(locals(), "lr betas eps maximize")
        check_options(defaults)
        for label, value in (("learning rate", lr), ("epsilon value", eps)):
            if value == 0:
                raise ValueError(f"Invalid {label}: {value}")
        super().__init__(params, defaults)
        self._refuse("Sparse", "requires dense parameter tensors", lambda parameter: parameter.is_sparse)
        self._refuse("Complex", "does not support complex parameters", Tensor.is_complex)

    def _refuse(self, kind: str, reason: str, is_of_kind: Callable[[Tensor], bool]) -> None:
        found = [
            [number, index]
            for number, group in enumerate(self.param_groups)
            for index, parameter in enumerate(group["params"])
            if is_of_kind(parameter)
        ]
        if found:
            raise ValueError(f"{kind} params at indices {found}: SparseAdam {reason}")

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` evaluates the loss afresh, and its result is returned."""
        loss = evaluate(closure)
        for group in self.param_groups:
            learning = [parameter for parameter in group["params"] if parameter.grad is not None]
            if not all(parameter.grad.is_sparse for parameter in learning):
                raise RuntimeError(
                    "SparseAdam does not support dense gradients, please consider Adam instead"
                )
            for parameter in learning:
                self._update(parameter, parameter.grad.coalesce(), group)
        return loss

    def _update(self, parameter: Tensor, grad: SparseTensor, group: Group) -> None:
        state = self.state[parameter]
        if not state:
            state.update(step=0, exp_avg=parameter.new_zeros(parameter.shape))
            state["exp_avg_sq"] = parameter.new_zeros(parameter.shape)
        state["step"] += 1
        indices, values = grad._indices(), -grad._values() if group["maximize"] else grad._values()
        places, (beta1, beta2) = indices.unbind(0), group["betas"]
        mean = state["exp_avg"][places].lerp(values, 1 - beta1)
        square = state["exp_avg_sq"][places].lerp(values * values, 1 - beta2)
        state["exp_avg"][places], state["exp_avg_sq"][places] = mean, square
        size = float(group["lr"]) * math.sqrt(1 - beta2 ** state["step"]) / (1 - beta1 ** state["step"])
        add_at_(parameter, indices, mean / (square.sqrt() + group["eps"]) * -size)
