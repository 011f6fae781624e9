"""Bounds on gradients. Nothing is read back from the GPU."""

from collections.abc import Generator, Iterable

from ..._core.calls import warn
from ..._core.forwarding import runtime
from ..._tensor import Tensor
from ...autograd import no_grad
from ...autograd.passes import as_tuple
from ...sparse._tensor import SparseTensor

Tensors = Tensor | Iterable[Tensor]


def _gradients(parameters: Tensors) -> list[Tensor]:
    listed = as_tuple(parameters)
    if not listed and isinstance(parameters, Generator):
        warn("`parameters` is an empty generator, no gradient clipping will occur.")
    return [gradient for parameter in listed if (gradient := parameter.grad) is not None]


@no_grad()
def get_total_norm(
    tensors: Tensors, norm_type: float = 2.0, error_if_nonfinite: bool = False, foreach: bool | None = None
) -> Tensor:
    """The norm of all the elements, as if they were one vector."""
    listed = as_tuple(tensors)
    if SparseTensor.in_use and any(tensor.is_sparse for tensor in listed):
        raise NotImplementedError("The total norm is not available for sparse gradients, in PyTorch either.")
    total = runtime.total_norm(listed, float(norm_type))
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"The total norm of order {float(norm_type)} for gradients from `parameters` is non-finite, "
            "so it cannot be clipped."
        )
    return total


@no_grad()
def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their total norm is at most `max_norm`, and returns what it was."""
    gradients = _gradients(parameters)
    total = get_total_norm(gradients, norm_type, error_if_nonfinite)
    runtime.scale_to_norm(gradients, total, float(max_norm))
    return total


clip_grad_norm = clip_grad_norm_


@no_grad()
def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    for gradient in _gradients(parameters):
        gradient.clamp_(-float(clip_value), float(clip_value))
