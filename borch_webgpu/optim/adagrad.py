"""Adagrad (Duchi et al., 2011)."""

from .._core.forwarding import runtime
from .._scopes import keep_alive
from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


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
            start = initial_accumulator_value * (1 + 1j if parameter.is_complex() else 1)
            total = parameter.new_zeros(parameter.shape).add_(start)
            self.state[parameter] = {"step": keep_alive(runtime.tensor(0.0)), "sum": keep_alive(total)}
