"""Ops with a backward of the user's own."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from .._core.forwarding import runtime
from .._core.handles import Lent
from .._core.overriding import open_modes
from .._tensor import Tensor
from ._packing import packing_saved
from .grad_mode import no_grad

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


def _only_tensors(values: Any) -> list[Tensor | None]:
    return [value if isinstance(value, Tensor) else None for value in values]


def _without_constant_sparse(values: Any) -> list[Tensor | None]:
    """The runtime cannot hold a sparse tensor, and need not hold one that takes no gradient."""
    tensors = _only_tensors(values)
    return [None if one is None or (one.is_sparse and not one.requires_grad) else one for one in tensors]


class FunctionCtx:
    """Carries what `forward` leaves for `backward`. The runtime calls it to run that."""

    _to_save: tuple[Any, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _constant: tuple[Tensor, ...] = ()
    _saved: Any = None
    _saved_sparse: dict[int, Tensor]
    _materializes = True
    _layouts: list[Any]

    def __init__(self, function: Any, args: tuple[Any, ...]) -> None:
        self._forward_cls = function
        self._takes_tensor = [isinstance(arg, Tensor) for arg in args]
        self.needs_input_grad = tuple([isinstance(arg, Tensor) and arg.requires_grad for arg in args])

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        for index, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"save_for_backward can only save variables, but argument {index} "
                    f"is of type {type(tensor).__name__}"
                )
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        dense = () if self._saved is None else runtime.unpack_custom(self._saved)
        return tuple([self._saved_sparse.get(place, tensor) for place, tensor in enumerate(dense)])

    saved_variables = saved_tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Declares the inputs that `forward` wrote in place. It must return them."""
        self._dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self._constant = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an output with no gradient reaches `backward` as zeros, or as None."""
        self._materializes = value

    def _record(self, args: tuple[Any, ...], outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if not all(any(target is output for output in outputs) for target in self._dirty):
            raise RuntimeError(
                "Some elements marked as dirty during the forward method were not returned as output."
            )
        tensors = _only_tensors(outputs)
        self._layouts = [None if one is None else (one.shape, one.dtype, one.device) for one in tensors]
        # Held any longer, these would make a cycle through the node.
        self._saved_sparse = {
            place: one for place, one in enumerate(self._to_save) if getattr(one, "is_sparse", False)
        }
        marks = self._dirty, self._constant, _without_constant_sparse(self._to_save)
        self._dirty = self._constant = self._to_save = ()
        name = f"{self._forward_cls.__name__}Backward"
        results, self._saved = runtime.record_custom(
            name, Lent(self), _without_constant_sparse(args), tensors, *marks
        )
        return tuple([plain if made is None else made for made, plain in zip(results, outputs, strict=True)])

    def __call__(self, *gradients: Any) -> tuple[Any, ...]:
        given = [
            torch.zeros(layout[0], dtype=layout[1], device=layout[2])
            if found is None and layout and self._materializes
            else found
            for found, layout in zip(gradients, self._layouts, strict=True)
        ]
        answer = self._forward_cls.backward(self, *given)
        results = answer if isinstance(answer, tuple) else (answer,)
        name, count = f"{self._forward_cls.__name__}Backward", len(self._takes_tensor)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"function {name} returned an incorrect number of gradients "
                f"(expected {count}, got {len(results)})"
            )
        for position, (result, is_tensor) in enumerate(zip(results, self._takes_tensor, strict=False), 1):
            if result is not None and not is_tensor:
                raise RuntimeError(
                    f"function {name} returned a gradient different than None at position {position}, "
                    "but the corresponding forward input was not a Variable"
                )
            if result is not None and not isinstance(result, Tensor):
                raise TypeError(f"expected Variable or None (got {type(result).__name__})")
        return results[:count]


class Function:
    """Subclasses define static `forward` and `backward` methods, and are used through `apply`."""

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("You must implement the forward function for custom autograd.Function.")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """If a subclass defines this, its `forward` takes no context, and this fills it."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError(
            "You must implement either the backward or vjp method for your custom autograd.Function "
            "to use it with backward mode AD."
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(
            "Legacy autograd function with non-static forward method is deprecated. "
            f"Write {type(self).__name__}.apply(...)."
        )

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        separate = cls.setup_context is not Function.setup_context
        if separate or kwargs:
            bound = inspect.signature(cls.forward).bind(*([] if separate else [None]), *args, **kwargs)
            if separate:
                bound.apply_defaults()
            args, kwargs = bound.args[0 if separate else 1 :], bound.kwargs
        ctx = FunctionCtx(cls, args)
        recording = torch.is_grad_enabled() and not torch.is_inference_mode_enabled()
        with no_grad():
            output = cls.forward(*args, **kwargs) if separate else cls.forward(ctx, *args, **kwargs)
            if separate:
                cls.setup_context(ctx, args, output)
        outputs = output if isinstance(output, tuple) else (output,)
        if recording and any(ctx.needs_input_grad):
            results = packing_saved(ctx._record, args, outputs) if open_modes else ctx._record(args, outputs)
        else:
            results = tuple(
                [one.detach() if isinstance(one, Tensor) and one.requires_grad else one for one in outputs]
            )
        return results if isinstance(output, tuple) else results[0]


class _Error(Function):
    @staticmethod
    def forward(ctx: Any, *gradients: Any) -> Any:
        return gradients

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise RuntimeError(
            "trying to differentiate twice a function that was marked with @once_differentiable"
        )


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a `backward` that is not made of differentiable ops, so that differentiating it raises."""

    @functools.wraps(fn)
    def backward(ctx: Any, *gradients: Any) -> Any:
        with no_grad():
            answer = fn(ctx, *gradients)
        if not torch.is_grad_enabled() or not any(g is not None and g.requires_grad for g in gradients):
            return answer
        results = answer if isinstance(answer, tuple) else (answer,)
        return _Error.apply(*(None if one is None else one.detach().requires_grad_() for one in results))

    return backward
