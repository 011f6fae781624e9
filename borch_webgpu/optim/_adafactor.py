"""Adafactor (Shazeer and Stern, 2018)."""

import math
from collections.abc import Callable
from typing import Any

from .. import Tensor, no_grad, tensor
from .._limits import finfo
from ._fused import check_options, evaluate, options_from
from .optimizer import Group, Optimizer, Params


def _root_mean_square(values: Tensor) -> Tensor:
    return values.norm() / math.sqrt(values.numel())


class Adafactor(Optimizer):
    """Keeps a matrix's mean square as one row and one column, and steps in proportion to the parameter."""

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        defaults = options_from(locals(), "lr beta2_decay eps d weight_decay foreach maximize")
        check_options(defaults)
        if beta2_decay > 0:
            raise ValueError(f"beta2_decay should be <= 0 but is: {beta2_decay}")
        for number, value in enumerate(eps, 1):
            if value is not None and value < 0:
                raise ValueError(f"epsilon{number} should be >= 0 but is: {value}")
        if d < 1:
            raise ValueError(f"Clipping threshold d should be >= 1 but is: {d}")
        super().__init__(params, defaults)

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = evaluate(closure)
        for group in self.param_groups:
            for parameter in group["params"]:
                if (grad := parameter.grad) is not None:
                    if grad.is_sparse:
                        raise RuntimeError("Adafactor does not support sparse gradients")
                    self._update(parameter, -grad if group["maximize"] else grad, group)
        return loss

    def _update(self, parameter: Tensor, grad: Tensor, group: Group) -> None:
        state = self.state[parameter]
        step = float(state.get("step", 0)) + 1
        state["step"] = tensor(step)

        def average(name: str, sample: Tensor) -> Tensor:
            if name not in state:
                state[name] = sample.new_zeros(sample.shape)
            return state[name].lerp_(sample, step ** group["beta2_decay"])

        tiny, least_scale = group["eps"]
        tiny = finfo(parameter.dtype).eps if tiny is None else tiny
        squares = grad * grad
        if grad.dim() > 1:
            rows = average("row_var", squares.mean(-1, keepdim=True))
            columns = average("col_var", squares.mean(-2, keepdim=True))
            variance = rows * columns / rows.mean(-2, keepdim=True).clamp(min=tiny)
        else:
            variance = average("variance", squares)
        update = grad * variance.clamp(min=tiny * tiny).rsqrt()
        lr = float(group["lr"])
        rate = _root_mean_square(parameter).clamp(min=least_scale) * min(lr, step**-0.5)
        clipping = (_root_mean_square(update) / group["d"]).clamp(min=1)
        parameter.mul_(1 - lr * group["weight_decay"]).sub_(update * (rate / clipping))
