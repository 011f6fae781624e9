"""Operators of the user's own, written in Python and reached as `torch.ops.namespace.name`."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch

from ._absent import absent
from ._tensor import Tensor
from .autograd import Function, no_grad
from .utils._pytree import tree_flatten, tree_leaves

__getattr__ = absent(__name__)

Kernel = Callable[..., Any]
DeviceTypes = str | Iterable[str] | None

_defined: "dict[str, CustomOpDef]" = {}


class CustomOpDef:
    """A function that autograd does not look into. It differentiates by the formula that was registered."""

    def __init__(self, name: str, function: Kernel) -> None:
        self._name, self._signature = name, inspect.signature(function)
        self._kernels: dict[str | None, Kernel] = {}
        self._backward: Kernel | None = None
        self._setup_context: Kernel | None = None
        self.default = self

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._name})>"

    def register_kernel(self, device_types: DeviceTypes, fn: Kernel | None = None, /) -> Any:
        """The code for tensors on these devices, or with None on any that has no code of its own."""
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        kinds = [device_types] if isinstance(device_types, str | None) else device_types
        self._kernels.update(dict.fromkeys(kinds, fn))
        return fn

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """The code for `meta` tensors, which gives only shapes and dtypes."""
        return self.register_kernel("meta", fn)

    def register_autograd(self, backward: Kernel, /, *, setup_context: Kernel | None = None) -> None:
        self._backward, self._setup_context = backward, setup_context

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        tensors = [leaf for leaf in tree_leaves(bound.args) if isinstance(leaf, Tensor)]
        kernel = self._kernel_for("meta" if any(tensor.is_meta for tensor in tensors) else "cpu")
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return self._recorded(kernel, bound.args, bound.kwargs)
        with no_grad():
            return kernel(*bound.args, **bound.kwargs)

    def _kernel_for(self, device: str) -> Kernel:
        if kernel := self._kernels.get(device) or (device != "meta" and self._kernels.get(None)):
            return kernel
        raise NotImplementedError(f"{self._name} has no code for the {device} device")

    def _recorded(self, kernel: Kernel, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """A `Function` sees only the tensors at the top, so lists of them cross it flattened."""
        leaves, inputs = tree_flatten(args)
        outputs: Any = None

        def forward(ctx: Any, *flat: Any) -> tuple[Any, ...]:
            nonlocal outputs
            given, wanted = inputs.unflatten(flat), ctx.needs_input_grad
            output = kernel(*given, **keywords)
            if self._setup_context is not None:
                extra = {"keyword_only_inputs": keywords} if keywords else {}
                self._setup_context(ctx=ctx, inputs=given, output=output, **extra)
            ctx._wanted = inputs.unflatten(wanted)
            results, outputs = tree_flatten(output)
            return tuple(results)

        def backward(ctx: Any, *flat: Any) -> tuple[Any, ...]:
            if self._backward is None:
                raise RuntimeError(
                    f"Trying to backward through {self._name} but no autograd formula was registered. "
                    "Please use register_autograd to add one."
                )
            ctx.needs_input_grad, gradients = ctx._wanted, outputs.unflatten(flat)
            answer = self._backward(ctx, *(gradients if outputs.type is tuple else (gradients,)))
            answers = answer if isinstance(answer, tuple) else (answer,)
            return tuple(
                gradient
                for spec, part in zip(inputs.children_specs, answers, strict=False)
                for gradient in ([None] * spec.num_leaves if part is None else spec.flatten_up_to(part))
            )

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(self._name.replace("::", "_"), (Function,), methods)
        results = function.apply(*leaves)
        return outputs.unflatten(results)


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Makes an operator of `fn`. What it mutates, its schema and its tags are for a compiler to read."""
    if fn is None:
        return functools.partial(custom_op, name, mutates_args=mutates_args, device_types=device_types)
    if name.count("::") != 1:
        raise ValueError(f'Expected `name` to be of the form "namespace::name", but got {name}')
    op = _defined[name] = CustomOpDef(name, fn)
    op.register_kernel(device_types, fn)
    return op


def _op(op: str | CustomOpDef) -> CustomOpDef:
    if isinstance(op, str) and op not in _defined:
        raise RuntimeError(f"operator {op} does not exist")
    return _defined[op] if isinstance(op, str) else op


def register_kernel(op: str | CustomOpDef, device_types: DeviceTypes, func: Kernel | None = None, /) -> Any:
    return _op(op).register_kernel(device_types, func)


def register_fake(op: str | CustomOpDef, func: Kernel | None = None, /) -> Any:
    return register_kernel(op, "meta", func)


def register_autograd(
    op: str | CustomOpDef, backward: Kernel, /, *, setup_context: Kernel | None = None
) -> None:
    _op(op).register_autograd(backward, setup_context=setup_context)
