"""Sparse gradients. The runtime's backward pass carries only dense ones, so these reach `.grad` from Python."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.forwarding import runtime
from .._tensor import Tensor
from ..autograd.function import Function
from ._dispatch import unsupported


def accumulate(leaf: Tensor, gradient: Tensor) -> None:
    """Adds `gradient`, which nobody else holds, to `leaf.grad`. That is sparse only if all its terms are."""
    runtime.await_checks()  # A refused batch must leave no gradient.
    total = leaf.grad
    if total is None:
        leaf.grad = gradient
    elif total.is_sparse and not gradient.is_sparse:
        leaf.grad = gradient + total
    elif torch.is_grad_enabled():
        leaf.grad = total + gradient
    else:
        total.add_(gradient)


class Tap(Function):
    """Gives `values` a history whose gradient goes to `deliver`. Only `token` makes that a part of the graph."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, values: Tensor, deliver: Callable[[Tensor], None]) -> Tensor:
        ctx.deliver = deliver
        return values.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        ctx.deliver(gradient)
        return None, None, None


def captured(differentiate: Callable[[Sequence[Tensor]], Any], targets: Sequence[Any]) -> Sequence[Any]:
    """What `differentiate` finds for `targets`, of which some may be sparse leaves. No `.grad` changes."""
    leaves = {target: target.grad for target in targets if target.is_sparse}
    if any(leaf._token is None for leaf in leaves):
        raise unsupported("The gradient of anything but a leaf that requires grad")
    try:
        for leaf in leaves:
            leaf.grad = None
        found = differentiate([target._token if target.is_sparse else target for target in targets])
        return [one.grad if one.is_sparse else gradient for one, gradient in zip(targets, found, strict=True)]
    finally:
        for leaf, gradient in leaves.items():
            leaf.grad = gradient
