"""Adamax (Kingma and Ba, 2014)."""

from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


class Adamax(FusedOptimizer):
    """Adam with a decaying maximum in place of the mean square."""

    _rule = "adamax"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        names = "lr betas eps weight_decay foreach maximize differentiable capturable"
        super().__init__(params, options_from(locals(), names))
