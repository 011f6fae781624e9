"""Adadelta (Zeiler, 2012)."""

from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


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
