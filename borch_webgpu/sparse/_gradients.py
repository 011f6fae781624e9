"""Sparse gradients. The runtime's backward pass carries only dense ones, so these reach `.grad` from Python."""

from collections.abc import Callable
from typing import Any

import torch

from .._tensor import Tensor
from ..autograd.function import Function


def accumulate(leaf: Tensor, gradient: Tensor) -> None:
    """Adds `gradient`, which nobody else holds, to `leaf.grad`. That is sparse only if all its terms are."""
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
