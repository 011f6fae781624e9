"""Trades time for memory: what a function saves for its gradients is computed again when it is needed."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._core.forwarding import runtime
from .._trees import tensors_of
from ..autograd import enable_grad

__all__ = ["checkpoint", "checkpoint_sequential"]


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`. Either way it works as PyTorch's does with `use_reentrant=False`."""
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    first_state = torch.get_rng_state() if preserve_rng_state else None
    inputs = tensors_of((args, kwargs))
    versions = [tensor._version for tensor in inputs]
    mark = runtime.mark_graph()
    output = function(*args, **kwargs)
    nodes = [tensor.grad_fn for tensor in tensors_of(output)]
    evicted = runtime.evict_saved(tensors_of(output), mark)

    def recompute(gradients: Any) -> None:
        # The first output that the pass reaches refills for them all.
        nonlocal evicted
        if evicted is None:
            return
        if versions != [tensor._version for tensor in inputs]:
            raise RuntimeError(
                "an input of a checkpointed function has been modified by an inplace operation"
            )
        state, again = torch.get_rng_state(), runtime.mark_graph()
        torch.set_rng_state(state if first_state is None else first_state)
        try:
            with enable_grad():
                runtime.refill_saved(evicted, tensors_of(function(*args, **kwargs)), again)
            evicted = None
        finally:
            torch.set_rng_state(state)

    for node in nodes:
        if node is not None and node._sequence_nr() >= mark:
            node.register_prehook(recompute)
    return output


def checkpoint_sequential(functions: Iterable[Any], segments: int, input: Any, **options: Any) -> Any:
    """Calls `functions` in order, with every segment but the last under `checkpoint`."""
    layers = list(functions)
    size = len(layers) // segments

    def run(part: list[Any], value: Any) -> Any:
        return functools.reduce(lambda so_far, layer: layer(so_far), part, value)

    for segment in range(segments - 1):
        input = checkpoint(
            functools.partial(run, layers[segment * size : (segment + 1) * size]), input, **options
        )
    return run(layers[(segments - 1) * size :], input)
