"""Averaged stochastic gradient descent (Polyak and Juditsky, 1992)."""

from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


class ASGD(FusedOptimizer):
    """Gradient descent that also keeps, as `ax`, the average of its iterates from step `t0` on."""

    _rule = "asgd"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        names = "lr lambd alpha t0 weight_decay foreach maximize differentiable capturable"
        super().__init__(params, options_from(locals(), names))
