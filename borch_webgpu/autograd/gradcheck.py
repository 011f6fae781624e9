"""Checks gradients against finite differences."""

from collections.abc import Callable
from typing import Any

import torch

from .._core.calls import warn
from .._tensor import Tensor
from .passes import as_tuple, grad

Function = Callable[..., Any]


class GradcheckError(RuntimeError):
    pass


def _wants_grad(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _flat(tensor: Tensor) -> Tensor:
    """The values as real numbers in one dimension."""
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).reshape(-1)


def _numerical(evaluate: Callable[[], list[Tensor]], input: Tensor, eps: float) -> list[Tensor]:
    """For each output, a matrix with a row for each element of `input`, which is nudged in place."""
    values = input.data
    original = values.clone(memory_format=torch.contiguous_format)
    rows = []
    try:
        for index in range(len(_flat(original))):
            sides = []
            for step in (eps, -eps):
                nudged = original.clone()
                _flat(nudged)[index] += step
                values.copy_(nudged)
                sides.append([output.detach().clone() for output in evaluate()])
            rows.append([(above - below) / (2 * eps) for above, below in zip(*sides, strict=True)])
    finally:
        values.copy_(original)
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def _analytical(output: Tensor, input: Tensor) -> Tensor:
    if not output.requires_grad:
        return output.new_zeros((len(_flat(input)), len(output)))
    columns = [grad(element, input, retain_graph=True, materialize_grads=True)[0] for element in output]
    return torch.stack([_flat(column) for column in columns], 1)


def gradcheck(
    func: Function,
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    fast_mode: bool = False,
) -> bool:
    """Whether every entry of the Jacobian of `func` at `inputs` agrees with central differences."""
    args = as_tuple(inputs)
    wanted = [arg for arg in args if _wants_grad(arg)]
    if not wanted:
        raise ValueError(
            "gradcheck expects at least one input tensor to require gradient, "
            "but none of the them have requires_grad=True."
        )

    def evaluate() -> list[Tensor]:
        outputs = as_tuple(func(*args))
        return [
            _flat(one) for one in outputs if (one.is_floating_point() or one.is_complex()) and one.numel()
        ]

    for position, input in enumerate(wanted):
        if input.dtype not in (torch.float64, torch.complex128):
            warn(
                f"Input #{position} requires gradient and is not double precision. "
                "This check will likely fail."
            )
        estimates = _numerical(evaluate, input, eps)
        for index, (numerical, output) in enumerate(zip(estimates, evaluate(), strict=False)):
            analytical = _analytical(output, input).to(numerical.dtype)
            if torch.allclose(analytical, numerical, rtol, atol):
                continue
            if not raise_exception:
                return False
            raise GradcheckError(
                f"Jacobian mismatch for output {index} with respect to input {position},\n"
                f"numerical:{numerical}\nanalytical:{analytical}\n"
            )
    return True


def gradgradcheck(func: Function, inputs: Any, grad_outputs: Any = None, **options: Any) -> bool:
    """`gradcheck` of the gradients of `func`, as a function of `inputs` and `grad_outputs`."""
    args = as_tuple(inputs)
    if grad_outputs is None:
        outputs = filter(_wants_grad, as_tuple(func(*args)))
        grad_outputs = [(torch.rand_like(output) * 2 - 1).requires_grad_() for output in outputs]

    def gradients(*both: Any) -> tuple[Tensor, ...]:
        own, seeds = both[: len(args)], both[len(args) :]
        outputs = [output for output in as_tuple(func(*own)) if _wants_grad(output)]
        found = grad(
            outputs, [arg for arg in own if _wants_grad(arg)], seeds, create_graph=True, allow_unused=True
        )
        return tuple(one for one in found if one is not None)

    return gradcheck(gradients, args + as_tuple(grad_outputs), **options)
