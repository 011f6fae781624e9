"""The older kind of checkpoint, which runs a backward pass of its own inside the caller's."""

from collections.abc import Callable
from typing import Any

import torch

from .._core.calls import warn
from .._tensor import Tensor
from ..autograd import Function, enable_grad
from ..autograd.passes import as_tuple


class _Segment:
    """What the two nodes of one checkpoint share."""

    def __init__(self, function: Callable[..., Any], repeat: Callable[..., Any]) -> None:
        self.function, self.repeat = function, repeat
        self.probe = torch.keep_alive(torch.zeros((), requires_grad=True))
        """A leaf that nobody asks about, so only a pass to every leaf gives it a gradient."""
        self.output: Any = None
        self.gradients: tuple[Any, ...] = ()


class _Recompute(Function):
    """Takes the inputs, and gives a token. Its backward runs after the probe has been reached, if it will be."""

    @staticmethod
    def forward(ctx: Any, segment: _Segment, *args: Any) -> Tensor:
        ctx.segment, ctx.others = segment, [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*(arg if isinstance(arg, Tensor) else None for arg in args))
        segment.output = segment.function(*args)
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, token: Tensor) -> tuple[Any, ...]:
        segment = ctx.segment
        gradients, segment.gradients = segment.gradients, ()
        if segment.probe.grad is None:
            raise RuntimeError(
                "When use_reentrant=True, torch.utils.checkpoint is incompatible with .grad() or passing an "
                "`inputs` parameter to .backward(). Pass use_reentrant=False."
            )
        segment.probe.grad = None
        args = [
            other if saved is None else saved.detach().requires_grad_(saved.requires_grad)
            for saved, other in zip(ctx.saved_tensors, ctx.others, strict=True)
        ]
        with enable_grad():
            outputs = as_tuple(segment.repeat(*args))
        pairs = [
            pair for pair in zip(outputs, gradients, strict=False) if getattr(pair[0], "requires_grad", False)
        ]
        if not pairs:
            raise RuntimeError("none of output has requires_grad=True, this checkpoint() is not necessary")
        roots, seeds = zip(*pairs, strict=True)
        torch.autograd.backward(roots, seeds)
        return None, *(arg.grad if isinstance(arg, Tensor) else None for arg in args)


class CheckpointFunction(Function):
    """Takes the token and the probe, and gives the outputs."""

    @staticmethod
    def forward(ctx: Any, segment: _Segment, token: Tensor, probe: Tensor | None) -> Any:
        ctx.segment = segment
        output, segment.output = segment.output, None
        return output

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        ctx.segment.gradients = gradients
        return None, torch.zeros(()), torch.zeros(())


def run(function: Callable[..., Any], repeat: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """`repeat` is `function` in the state that it first ran in."""
    if not any(isinstance(arg, Tensor) and arg.requires_grad for arg in args):
        warn("None of the inputs have requires_grad=True. Gradients will be None")
    segment = _Segment(function, repeat)
    token = _Recompute.apply(segment, *args)
    return CheckpointFunction.apply(segment, token, segment.probe if token.requires_grad else None)
