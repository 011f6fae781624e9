"""Adagrad (Duchi et al., 2011)."""

from typing import Any

from .._core.forwarding import runtime
from .._scopes import keep_alive
from .._tensor import Tensor
from ..sparse._places import add_at_
from ._fused import FusedOptimizer, options_from
from .optimizer import Group, Params


def _first_state(parameter: Tensor, start: float) -> dict[str, Tensor]:
    total = parameter.new_zeros(parameter.shape).add_(start * (1 + 1j if parameter.is_complex() else 1))
    return {"step": keep_alive(runtime.tensor(0.0)), "sum": keep_alive(total)}


class Adagrad(FusedOptimizer):
    """Divides the gradient by the root of the sum of its squares so far."""

    _rule = "adagrad"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        names = "lr lr_decay eps weight_decay initial_accumulator_value foreach maximize differentiable fused"
        super().__init__(params, options_from(locals(), names))
        # Alone among PyTorch's optimisers, this one has state before its first step.
        for parameter in self._parameters_in(self.param_groups):
            self.state[parameter] = _first_state(parameter, initial_accumulator_value)

    def _update_sparse(self, parameter: Tensor, grad: Any, group: Group) -> None:
        if group["weight_decay"]:
            raise RuntimeError("weight_decay option is not compatible with sparse gradients")
        state, merged = self.state[parameter], grad.coalesce()
        if not state:  # Its group was added later.
            state.update(_first_state(parameter, group["initial_accumulator_value"]))
        indices, values = merged._indices(), merged._values()
        # The count stays on the CPU, where reading it is no wait.
        steps = state["step"].item()
        state["step"] = runtime.tensor(steps + 1.0)
        totals = add_at_(state["sum"], indices, values * values)[indices.unbind(0)]
        rate = float(group["lr"]) / (1 + steps * group["lr_decay"])
        add_at_(parameter, indices, values / (totals.sqrt() + group["eps"]) * -rate)
