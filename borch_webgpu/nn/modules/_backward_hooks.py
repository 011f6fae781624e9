"""A module's backward hooks, which watch the gradients where one call's inputs and outputs meet the graph."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch

from ..._tensor import Tensor
from ..._trees import tensors_of
from ...autograd import Function

Gradients = tuple[Any, ...]


class BackwardHookFunction(Function):
    """Passes values forward unchanged, and their gradients back through `watch`."""

    @staticmethod
    def forward(ctx: Any, watch: Callable[[Gradients], Gradients], *values: Any) -> Any:
        ctx.watch = watch
        ctx.mark_non_differentiable(
            *(one for one in values if isinstance(one, Tensor) and not one.requires_grad)
        )
        return values

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        needed = ctx.needs_input_grad[1:]
        return None, *ctx.watch(
            tuple(one if wanted else None for one, wanted in zip(gradients, needed, strict=True))
        )


def _is_tracked(values: tuple[Any, ...]) -> bool:
    return torch.is_grad_enabled() and any(isinstance(one, Tensor) and one.requires_grad for one in values)


def _chosen(answer: Any, gradients: Gradients) -> Gradients:
    if answer is not None and len(answer) != len(gradients):
        raise RuntimeError(
            f"Backward hook returned an invalid number of grad_input, "
            f"got {len(answer)}, but expected {len(gradients)}"
        )
    return gradients if answer is None else tuple(answer)


def _call_with_module(hook: Callable[..., Any], module: "weakref.ref[Any]", *gradients: Any) -> Any:
    return hook(module(), *gradients)


class BackwardWatch:
    def __init__(self, module: Any) -> None:
        # The runtime holds this object, and modules often keep their outputs: a strong reference would leak.
        self._module = weakref.ref(module)
        self._pre_hooks, self._hooks = module._backward_pre_hooks, module._backward_hooks
        self._full = module._is_full_backward_hook is not False
        self._grad_output: Gradients | None = None
        self._untracked_inputs: Gradients | None = None

    def inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if not self._full:
            return args
        if _is_tracked(args):
            return BackwardHookFunction.apply(self._after, *args)
        self._untracked_inputs = (None,) * len(args)
        return args

    def outputs(self, output: Any) -> Any:
        values = output if isinstance(output, tuple) else (output,)
        if not self._full and (tensors := tensors_of(output)) and (node := tensors[0].grad_fn):
            for hook in self._hooks.values():
                node.register_hook(functools.partial(_call_with_module, hook, self._module))
        if not (self._full or self._pre_hooks) or not _is_tracked(values):
            return output
        watched = BackwardHookFunction.apply(self._before, *values)
        if not isinstance(output, tuple):
            return watched[0]
        return type(output)(*watched) if hasattr(output, "_fields") else type(output)(watched)

    def _before(self, gradients: Gradients) -> Gradients:
        for hook in list(self._pre_hooks.values()):
            gradients = _chosen(hook(self._module(), gradients), gradients)
        self._grad_output = gradients if self._full else None
        if self._untracked_inputs is not None:
            self._after(self._untracked_inputs)
        return gradients

    def _after(self, gradients: Gradients) -> Gradients:
        grad_output, self._grad_output = self._grad_output, None
        for hook in list(self._hooks.values()) if grad_output is not None else ():
            gradients = _chosen(hook(self._module(), gradients, grad_output), gradients)
        return gradients
