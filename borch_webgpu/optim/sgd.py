"""Stochastic gradient descent."""

from typing import Any

from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Group, Params


class SGD(FusedOptimizer):
    """Gradient descent, with classical or Nesterov momentum if asked."""

    _rule = "sgd"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        names = "lr momentum dampening weight_decay nesterov maximize foreach differentiable fused"
        super().__init__(params, options_from(locals(), names))

    def _update_sparse(self, parameter: Tensor, grad: Any, group: Group) -> None:
        if group["fused"]:
            raise RuntimeError("`_fused_sgd` does not support sparse gradients")
        if group["weight_decay"]:
            grad = grad + parameter * group["weight_decay"]
        if momentum := group["momentum"]:
            state = self.state[parameter]
            before = state.get("momentum_buffer")
            velocity = grad.clone() if before is None else before * momentum + grad * (1 - group["dampening"])
            # Uncoalesced, it would grow by a batch with each step.
            velocity = state["momentum_buffer"] = velocity.coalesce() if velocity.is_sparse else velocity
            grad = velocity * momentum + grad if group["nesterov"] else velocity
        parameter.add_(grad, alpha=-float(group["lr"]))
