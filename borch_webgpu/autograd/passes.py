"""`backward` and `grad`."""

from collections.abc import Sequence
from typing import Any

import torch

from .._core.forwarding import runtime
from .._tensor import Tensor

Tensors = Tensor | Sequence[Tensor]


def as_tuple(tensors: Any) -> tuple[Any, ...]:
    return () if tensors is None else (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def backward(
    tensors: Tensors,
    grad_tensors: Tensors | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensors | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `.grad` of the leaves, or of `inputs` only."""
    retain = create_graph if retain_graph is None else retain_graph
    targets = None if inputs is None else as_tuple(inputs)
    runtime.differentiate(as_tuple(tensors), as_tuple(grad_tensors), targets, retain, create_graph, False)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Tensors | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradients of `outputs` with respect to `inputs`. No `.grad` changes."""
    retain = create_graph if retain_graph is None else retain_graph
    targets = as_tuple(inputs)
    if is_grads_batched:
        rows = [
            grad(outputs, targets, seeds, True, create_graph, True, allow_unused, False, materialize_grads)
            for seeds in zip(*as_tuple(grad_outputs), strict=True)
        ]
        return tuple(None if found[0] is None else torch.stack(found) for found in zip(*rows, strict=True))

    def differentiate(wanted: Sequence[Tensor]) -> Any:
        return runtime.differentiate(
            as_tuple(outputs), as_tuple(grad_outputs), wanted, retain, create_graph, True
        )

    if any(getattr(target, "is_sparse", False) for target in targets):
        from ..sparse._gradients import captured

        found = captured(differentiate, targets)
    else:
        found = differentiate(targets)
    if materialize_grads:
        return tuple(t.new_zeros(t.shape) if g is None else g for g, t in zip(found, targets, strict=True))
    for index, gradient in enumerate(found):
        if gradient is None and not allow_unused:
            raise RuntimeError(
                f"The differentiated Tensor at index {index} appears to not have been used in the graph. "
                "Set allow_unused=True if this is the desired behavior."
            )
    return tuple(found)
