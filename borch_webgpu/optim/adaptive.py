"""Optimisers that give each element a step size of its own."""

from .._core.forwarding import runtime
from .._scopes import keep_alive
from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


class RMSprop(FusedOptimizer):
    """Divides the gradient by the root of its running mean square."""

    _rule = "rmsprop"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        names = "lr momentum alpha eps centered weight_decay capturable foreach maximize differentiable"
        super().__init__(params, options_from(locals(), names))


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


class Adadelta(FusedOptimizer):
    """Scales the gradient by the ratio of recent step sizes to recent gradient sizes."""

    _rule = "adadelta"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 <= rho <= 1:
            raise ValueError(f"Invalid rho value: {rho}")
        names = "lr rho eps weight_decay maximize capturable foreach differentiable"
        super().__init__(params, options_from(locals(), names))


class Rprop(FusedOptimizer):
    """Follows the gradient's sign, with steps that grow while it holds and shrink when it flips."""

    _rule = "rprop"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Invalid eta values: {etas[0]}, {etas[1]}")
        names = "lr etas step_sizes foreach maximize differentiable capturable"
        super().__init__(params, options_from(locals(), names))
