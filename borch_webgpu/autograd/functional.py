"""Jacobians, Hessians and their products with vectors, from repeated backward passes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._tensor import Tensor
from .grad_mode import enable_grad
from .passes import as_tuple, grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Function = Callable[..., Any]
Tensors = Sequence[Tensor]


def _like(model: Any, items: Sequence[Any]) -> Any:
    return items[0] if isinstance(model, Tensor) else tuple(items)


def _evaluate(func: Function, inputs: Any, create_graph: bool) -> tuple[Tensors, Any]:
    """`func` at stand-ins for `inputs` that can be told apart even if one tensor is given twice."""
    points = [
        one.view_as(one) if create_graph and one.requires_grad else one.detach().requires_grad_()
        for one in as_tuple(inputs)
    ]
    return points, func(*points)


def pull_back(
    outputs: Tensors, inputs: Tensors, seeds: Sequence[Any], create_graph: bool, strict: bool = False
) -> Tensors:
    """`grad`, with zeros where nothing flows. With `strict` that is an error."""
    live = [(output, seed) for output, seed in zip(outputs, seeds, strict=True) if output.requires_grad]
    found: Sequence[Any] = [None] * len(inputs)
    if live:
        roots, starts = zip(*live, strict=True)
        found = grad(roots, inputs, starts, True, create_graph, allow_unused=True)
    if strict and (len(live) < len(outputs) or any(one is None for one in found)):
        raise RuntimeError("An output of the function is independent of an input, which strict=True forbids.")
    return [torch.zeros_like(input) if one is None else one for one, input in zip(found, inputs, strict=True)]


def push_forward(
    outputs: Tensors, inputs: Tensors, tangents: Tensors, create_graph: bool, strict: bool = False
) -> Tensors:
    """The Jacobian times `tangents`: the backward pass is linear in its seeds, so this differentiates it."""
    seeds = [torch.zeros_like(output, requires_grad=True) for output in outputs]
    return pull_back(pull_back(outputs, inputs, seeds, True, strict), seeds, tangents, create_graph, strict)


def jacobian_blocks(output: Tensor, inputs: Tensors, create_graph: bool, strict: bool = False) -> Tensors:
    """For each input, a tensor of the output's shape followed by that input's."""
    rows = [pull_back([element], inputs, [None], create_graph, strict) for element in output.reshape(-1)]
    return [
        torch.stack([row[i] for row in rows]).view(output.shape + input.shape)
        if rows
        else input.new_zeros(output.shape + input.shape)
        for i, input in enumerate(inputs)
    ]


def _finish(model: Any, items: Tensors, create_graph: bool) -> Any:
    return _like(model, items if create_graph else [item.detach() for item in items])


def _vectors(v: Any, partners: Tensors) -> Tensors:
    if v is not None:
        return as_tuple(v)
    if len(partners) != 1 or partners[0].numel() != 1:
        raise RuntimeError("The vector v can only be None if it would have a single element.")
    return [torch.ones_like(partners[0])]


def _gradient(output: Any, points: Tensors, strict: bool) -> Tensors:
    if not isinstance(output, Tensor) or output.numel() != 1:
        raise RuntimeError(
            "The Tensor returned by the function given to hessian should contain a single element"
        )
    return pull_back([output], points, [None], True, strict)


@enable_grad()
def vjp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """`func(*inputs)`, and `v` times its Jacobian."""
    points, result = _evaluate(func, inputs, create_graph)
    outputs = as_tuple(result)
    product = pull_back(outputs, points, _vectors(v, outputs), create_graph, strict)
    return _finish(result, outputs, create_graph), _finish(inputs, product, create_graph)


@enable_grad()
def jvp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """`func(*inputs)`, and its Jacobian times `v`."""
    points, result = _evaluate(func, inputs, create_graph)
    product = push_forward(as_tuple(result), points, _vectors(v, points), create_graph, strict)
    return _finish(result, as_tuple(result), create_graph), _finish(result, product, create_graph)


@enable_grad()
def vhp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """The scalar `func(*inputs)`, and `v` times its Hessian."""
    points, result = _evaluate(func, inputs, create_graph)
    product = pull_back(_gradient(result, points, strict), points, _vectors(v, points), create_graph, strict)
    return _finish(result, [result], create_graph), _finish(inputs, product, create_graph)


# A Hessian is symmetric.
hvp = vhp


@enable_grad()
def jacobian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Every output's derivative by every input. `vectorize` and `strategy` only tune PyTorch's speed."""
    points, result = _evaluate(func, inputs, create_graph)
    blocks = [jacobian_blocks(output, points, create_graph, strict) for output in as_tuple(result)]
    return _like(result, [_finish(inputs, row, create_graph) for row in blocks])


def hessian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The second derivatives of a scalar function."""
    return jacobian(
        lambda *points: _like(inputs, _gradient(func(*points), points, strict)), inputs, create_graph, strict
    )
