"""Muon (Jordan et al., 2024)."""

import math
from collections.abc import Callable
from typing import Any

from .. import Tensor, no_grad
from ._fused import check_options, evaluate, options_from
from .optimizer import Group, Optimizer, Params


def _orthogonalised(matrix: Tensor, group: Group) -> Tensor:
    """Newton-Schulz steps that take each singular value near 1, in bfloat16 as the method prescribes."""
    linear, cubic, quintic = group["ns_coefficients"]
    is_tall = matrix.size(0) > matrix.size(1)
    wide = (matrix.T if is_tall else matrix).bfloat16()
    wide = wide / wide.norm().clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = wide @ wide.T
        wide = wide.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide.T if is_tall else wide


class Muon(Optimizer):
    """Momentum for matrices, with each step made nearly orthogonal."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = options_from(
            locals(), "lr weight_decay momentum nesterov ns_coefficients eps ns_steps adjust_lr_fn"
        )
        check_options(defaults)
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(f"Adjust learning rate function {adjust_lr_fn} is not supported")
        super().__init__(params, defaults)
        for parameter in self._parameters_in(self.param_groups):
            if parameter.dim() != 2:
                raise ValueError(f"Muon only supports 2D parameters, but one has size {parameter.shape}")

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = evaluate(closure)
        for group in self.param_groups:
            for parameter in group["params"]:
                if (grad := parameter.grad) is not None:
                    if grad.is_sparse:
                        raise RuntimeError("Muon does not support sparse gradients")
                    self._update(parameter, grad, group)
        return loss

    def _update(self, parameter: Tensor, grad: Tensor, group: Group) -> None:
        state, lr, momentum = self.state[parameter], float(group["lr"]), group["momentum"]
        if not state:
            state["momentum_buffer"] = grad.new_zeros(grad.shape)
        average = state["momentum_buffer"].lerp_(grad, 1 - momentum)
        update = _orthogonalised(grad.lerp(average, momentum) if group["nesterov"] else average, group)
        rows, columns = parameter.shape
        like_adamw = group["adjust_lr_fn"] == "match_rms_adamw"
        scale = 0.2 * math.sqrt(max(rows, columns)) if like_adamw else math.sqrt(max(1, rows / columns))
        parameter.mul_(1 - lr * group["weight_decay"]).sub_(update, alpha=lr * scale)
