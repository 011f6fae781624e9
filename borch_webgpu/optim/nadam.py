"""NAdam (Dozat, 2016)."""

from .._tensor import Tensor
from ._fused import FusedOptimizer, options_from
from .optimizer import Params


class NAdam(FusedOptimizer):
    """Adam with Nesterov momentum."""

    _rule = "nadam"

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        names = (
            "lr betas eps weight_decay momentum_decay decoupled_weight_decay "
            "maximize foreach capturable differentiable"
        )
        super().__init__(params, options_from(locals(), names))
