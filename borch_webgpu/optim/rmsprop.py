"""RMSprop (Hinton, 2012)."""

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
