"""Bounds on gradients. Nothing is read back from the GPU."""

from collections.abc import Callable, Generator, Iterable
from operator import attrgetter

from ..._core.calls import warn
from ..._core.forwarding import runtime
from ..._tensor import Tensor
from ...autograd import no_grad
from ...autograd.passes import as_tuple
from ...sparse._clearing import involves_sparse
from ...sparse._tensor import SparseTensor

Tensors = Tensor | Iterable[Tensor]


def _listed(parameters: Tensors) -> tuple[Tensor, ...]:
    listed = as_tuple(parameters)
    if not listed and isinstance(parameters, Generator):
        warn("`parameters` is an empty generator, no gradient clipping will occur.")
    return _dense(listed, involves_sparse)


def _dense(tensors: tuple[Tensor, ...], refused: Callable[[Tensor], bool]) -> tuple[Tensor, ...]:
    if not SparseTensor.in_use:
        return tensors
    if any(map(refused, tensors)):
        raise NotImplementedError(
            "Sparse gradients have no total norm and cannot be clipped, in PyTorch either."
        )
    return tuple(tensor for tensor in tensors if not tensor.is_sparse)


def _checked(total: Tensor, norm_type: float, error_if_nonfinite: bool) -> Tensor:
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"The total norm of order {float(norm_type)} for gradients from `parameters` is non-finite, "
            "so it cannot be clipped."
        )
    return total


@no_grad()
def get_total_norm(
    tensors: Tensors, norm_type: float = 2.0, error_if_nonfinite: bool = False, foreach: bool | None = None
) -> Tensor:
    """The norm of all the elements, as if they were one vector."""
    listed = _dense(as_tuple(tensors), attrgetter("is_sparse"))
    return _checked(runtime.total_norm(listed, float(norm_type)), norm_type, error_if_nonfinite)


@no_grad()
def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their total norm is at most `max_norm`, and returns what it was."""
    listed = _listed(parameters)
    total = _checked(runtime.gradient_norm(listed, float(norm_type)), norm_type, error_if_nonfinite)
    runtime.scale_gradients(listed, total, float(max_norm))
    return total


clip_grad_norm = clip_grad_norm_


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """The second half of `clip_grad_norm_`, for a norm that is known."""
    runtime.scale_gradients(_listed(parameters), total_norm, float(max_norm))


@no_grad()
def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    runtime.clamp_gradients(_listed(parameters), float(clip_value))
