"""Trades time for memory: what a function saves for its gradients is computed again when it is needed."""

import functools
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import torch

from .._core.calls import warn
from .._core.forwarding import runtime
from .._trees import tensors_of
from ..autograd import enable_grad
from . import _reentrant

__all__ = ["checkpoint", "checkpoint_sequential"]


def _repeatable(function: Callable[..., Any], preserve_rng_state: bool) -> Callable[..., Any]:
    """`function`, to be run later with the precision and the random numbers that it would have now."""
    first_state = torch.keep_alive(torch.get_rng_state()) if preserve_rng_state else None
    precision = torch.autocast("cpu", torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu"))

    def repeat(*args: Any, **kwargs: Any) -> Any:
        with torch.random.fork_rng(enabled=preserve_rng_state), precision:
            if first_state is not None:
                torch.set_rng_state(first_state)
            return function(*args, **kwargs)

    return repeat


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Any, Any]] | None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`. Unless `use_reentrant` is False, gradients flow only if one of `args` needs one."""
    if use_reentrant is None:
        warn(
            "torch.utils.checkpoint: the use_reentrant parameter should be passed explicitly. "
            "It defaults to True, and False is recommended."
        )
    repeat = _repeatable(function, preserve_rng_state)
    if use_reentrant is None or use_reentrant:
        if kwargs:
            raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
        if context_fn or debug:
            raise ValueError("Passing `context_fn` or `debug` is only supported when use_reentrant=False.")
        return _reentrant.run(function, repeat, args)
    first, later = context_fn() if context_fn else (nullcontext(), nullcontext())
    with first:
        return _evicting(function, repeat, later, args, kwargs)


def _evicting(function: Any, repeat: Any, later: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Records the graph, and empties it until it is needed. It is refilled in the context `later`."""
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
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
        again = runtime.mark_graph()
        with enable_grad(), later:
            runtime.refill_saved(evicted, tensors_of(repeat(*args, **kwargs)), again)
        evicted = None

    for node in nodes:
        if node is not None and node._sequence_nr() >= mark:
            node.register_prehook(recompute)
    return output


def checkpoint_sequential(
    functions: Iterable[Any], segments: int, input: Any, use_reentrant: bool | None = None, **options: Any
) -> Any:
    """Calls `functions` in order, with every segment but the last under `checkpoint`."""
    layers = list(functions)
    size = len(layers) // segments

    def run(part: list[Any], value: Any) -> Any:
        return functools.reduce(lambda so_far, layer: layer(so_far), part, value)

    for segment in range(segments - 1):
        input = checkpoint(
            functools.partial(run, layers[segment * size : (segment + 1) * size]),
            input,
            use_reentrant=use_reentrant,
            **options,
        )
    return run(layers[(segments - 1) * size :], input)
