"""Function transforms, built on the backward pass. `vmap` is a loop, so it saves typing and not time."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._core.forwarding import runtime
from ._tensor import Tensor
from ._trees import tensors_of, with_tensors
from .autograd import enable_grad
from .autograd.functional import jacobian_blocks, pull_back, push_forward
from .utils._pytree import tree_map

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
    "vmap",
]

Function = Callable[..., Any]
Positions = int | tuple[int, ...]


class _Evaluation:
    """A function run at stand-ins for the tensors in `primals`, ready to be differentiated."""

    def __init__(self, func: Function, primals: Any, has_aux: bool) -> None:
        recording = torch.is_grad_enabled()
        with enable_grad():
            self.points = [
                one.view_as(one) if recording and one.requires_grad else one.detach().requires_grad_()
                for one in tensors_of(primals)
            ]
            result = func(with_tensors(primals, self.points))
        self.output, aux = result if has_aux else (result, None)
        self.outputs = tensors_of(self.output)
        # Results carry a graph only if someone outside could differentiate them.
        self.nested = recording and runtime.has_other_leaves(tensors_of(result), self.points)
        self.aux = (self.finish(aux),) if has_aux else ()

    def finish(self, tree: Any, items: Sequence[Tensor] | None = None) -> Any:
        tensors = tensors_of(tree) if items is None else items
        return with_tensors(tree, tensors if self.nested else [one.detach() for one in tensors])


def _evaluate_at(
    func: Function, argnums: Positions, has_aux: bool, args: Any, kwargs: dict[str, Any]
) -> tuple[Any, _Evaluation]:
    single = isinstance(argnums, int)
    positions = [position % len(args) for position in ((argnums,) if isinstance(argnums, int) else argnums)]
    primals = args[positions[0]] if single else tuple(args[position] for position in positions)

    def partial(values: Any) -> Any:
        chosen = dict(zip(positions, [values] if single else values, strict=True))
        return func(*(chosen.get(position, arg) for position, arg in enumerate(args)), **kwargs)

    return primals, _Evaluation(partial, primals, has_aux)


def grad_and_value(func: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    @functools.wraps(func, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        primals, run = _evaluate_at(func, argnums, has_aux, args, kwargs)
        if not isinstance(run.output, Tensor) or run.output.dim():
            raise RuntimeError("grad_and_value(f)(*args): Expected f(*args) to return a scalar Tensor")
        gradients = run.finish(primals, pull_back(run.outputs, run.points, [None], run.nested))
        value = run.finish(run.output)
        return gradients, (value, *run.aux) if has_aux else value

    return transformed


def grad(func: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of the scalar `func` by the arguments at `argnums`."""

    @functools.wraps(func, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        gradients, value = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return transformed


def jacrev(
    func: Function, argnums: Positions = 0, has_aux: bool = False, *, chunk_size: int | None = None
) -> Function:
    """The function that gives the Jacobian of `func`."""

    def transformed(*args: Any, **kwargs: Any) -> Any:
        primals, run = _evaluate_at(func, argnums, has_aux, args, kwargs)
        with enable_grad():
            rows = [run.finish(primals, jacobian_blocks(one, run.points, run.nested)) for one in run.outputs]
        jacobian = with_tensors(run.output, rows)
        return (jacobian, *run.aux) if has_aux else jacobian

    return transformed


jacfwd = jacrev


def hessian(func: Function, argnums: Positions = 0) -> Function:
    return jacrev(jacrev(func, argnums), argnums)


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and the function that multiplies a vector by its Jacobian."""
    run = _Evaluation(lambda values: func(*values), primals, has_aux)

    def multiply(cotangents: Any) -> Any:
        seeds = tensors_of(cotangents)
        nested = run.nested or any(seed.requires_grad for seed in seeds)
        return with_tensors(primals, pull_back(run.outputs, run.points, seeds, nested))

    return run.finish(run.output), multiply, *run.aux


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> Any:
    """`func(*primals)`, and its Jacobian times `tangents`."""
    run = _Evaluation(lambda values: func(*values), primals, has_aux)
    vectors = tensors_of(tangents)
    nested = run.nested or any(vector.requires_grad for vector in vectors)
    product = push_forward(run.outputs, run.points, vectors, nested, strict)
    return run.finish(run.output), with_tensors(run.output, product), *run.aux


def _spread(dims: Any, tree: Any) -> Any:
    """`dims` with an entry for every leaf of `tree`, where one entry may stand for a whole branch."""
    if isinstance(dims, (tuple, list)) and isinstance(tree, Tensor):
        return dims[0]
    return tree_map(lambda dim, branch: tree_map(lambda _: dim, branch), dims, tree)


def vmap(
    func: Function,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Function:
    """The function that applies `func` to each slice along `in_dims`, and stacks the results."""

    def transformed(*args: Any, **kwargs: Any) -> Any:
        dims = _spread(in_dims, args)
        batches: list[Any] = []
        tree_map(lambda arg, dim: batches.extend([] if dim is None else [arg.unbind(dim)]), args, dims)
        if len({len(batch) for batch in batches}) != 1:
            raise ValueError(
                "vmap: Expected all tensors to have the same size in the mapped dimension, "
                f"got sizes {[len(batch) for batch in batches]} for the mapped dimension"
            )

        def apply(slices: Any) -> Any:
            if state is not None:
                torch.set_rng_state(state)
            return func(
                *tree_map(lambda arg, dim: arg if dim is None else next(slices), args, dims), **kwargs
            )

        state = torch.get_rng_state() if randomness == "same" else None
        results = [apply(iter(slices)) for slices in zip(*batches, strict=True)]
        stacked = tree_map(lambda *parts: torch.stack(parts), *results)
        return tree_map(
            lambda batch, dim: batch[0] if dim is None else batch.movedim(0, dim),
            stacked,
            _spread(out_dims, stacked),
        )

    return transformed


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Any,
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls `module` with the named tensors in place of its own."""
    parts = (
        [parameter_and_buffer_dicts]
        if isinstance(parameter_and_buffer_dicts, dict)
        else parameter_and_buffer_dicts
    )
    given = {name: tensor for part in parts for name, tensor in part.items()}
    own = dict(
        [*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)]
    )
    if tie_weights:
        by_identity = {id(own[name]): tensor for name, tensor in given.items() if name in own}
        given |= {name: by_identity[id(tensor)] for name, tensor in own.items() if id(tensor) in by_identity}
    if strict and (odd := given.keys() ^ own.keys()):
        raise RuntimeError(
            f"Error(s) in reparametrizing for {module._get_name()}: missing or unexpected {sorted(odd)}"
        )
    swapped = []
    try:
        for path, tensor in given.items():
            prefix, _, name = path.rpartition(".")
            owner = module.get_submodule(prefix)
            for table in (owner._parameters, owner._buffers, vars(owner)):
                if name in table:
                    swapped.append((table, name, table[name]))
                    table[name] = tensor
        return module(
            *(() if args is None else args if isinstance(args, tuple) else (args,)), **(kwargs or {})
        )
    finally:
        for table, name, original in reversed(swapped):
            table[name] = original


def stack_module_state(models: Sequence[Any]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of like models, stacked for `vmap`."""

    def stack(*parts: Tensor) -> Tensor:
        return torch.stack(parts).detach().requires_grad_(parts[0].requires_grad)

    parameters = tree_map(stack, *(dict(model.named_parameters()) for model in models))
    return parameters, tree_map(stack, *(dict(model.named_buffers()) for model in models))
