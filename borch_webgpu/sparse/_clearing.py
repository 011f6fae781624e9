"""`zero_grad`, for parameters of which some may be sparse or have a sparse gradient."""

from .._core.forwarding import runtime
from .._tensor import Tensor
from ._tensor import SparseTensor


def clear_grads(parameters: list[Tensor], set_to_none: bool) -> None:
    if SparseTensor.in_use:
        for parameter in parameters:
            if involves_sparse(parameter) and (gradient := parameter.grad) is not None:
                parameter.grad = None if set_to_none else gradient.detach_().zero_()
        parameters = [parameter for parameter in parameters if not parameter.is_sparse]
    runtime.clear_grads(parameters, set_to_none)


def involves_sparse(parameter: Tensor) -> bool:
    """Whether it has a gradient that the runtime does not know of."""
    return (parameter.grad if parameter.is_sparse else parameter._sparse_grad) is not None
