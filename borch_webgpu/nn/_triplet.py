"""The one loss that is not wholly an op, because it calls a function of the user's."""

from collections.abc import Callable

from .._core.forwarding import runtime
from .._tensor import Tensor


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` under any distance. The default is `pairwise_distance`."""
    from .functional import pairwise_distance

    distance = distance_function or pairwise_distance
    near, far = distance(anchor, positive), distance(anchor, negative)
    return runtime.triplet_loss(
        near, far.minimum(distance(positive, negative)) if swap else far, margin, reduction
    )
