"""Hooks that keep what ops save for their gradients in another form or place."""

import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .._core.forwarding import runtime
from .._core.handles import Lent
from .._core.overriding import TorchFunctionMode, _modes
from .._tensor import Tensor
from .._trees import tensors_of
from .grad_mode import no_grad

_is_packing = ContextVar("is_packing", default=False)
"""Set while the innermost hooks deal with an op, which those around them then leave alone."""

parcels: "weakref.WeakValueDictionary[int, _Parcel]" = weakref.WeakValueDictionary()
"""By the id of the node, whose hooks hold it."""


class _Parcel:
    """What the pack hook made of one node's tensors. The node has their values only while it runs."""

    def __init__(self, places: Any, packed: list[Any], unpack: Callable[[Any], Tensor]) -> None:
        self._places, self._packed, self._unpack = places, packed, unpack

    def fill(self, *gradients: Any) -> None:
        tensors = [self._unpack(item) for item in self._packed]
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(
                    "Output of saved tensor unpack_hook expected to be a Tensor "
                    f"but got result of type {type(tensor).__name__}"
                )
        runtime.fill_parcel(self._places, tensors)

    def empty(self, *gradients: Any) -> None:
        runtime.empty_parcel(self._places)


class saved_tensors_hooks(TorchFunctionMode):
    """In this block, ops keep `pack_hook(tensor)` of each tensor that they save, and get it back by `unpack_hook`."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _is_packing.get():
            return func(*args, **(kwargs or {}))
        token = _is_packing.set(True)
        try:
            mark = runtime.mark_graph()
            result = func(*args, **(kwargs or {}))
            if runtime.mark_graph() > mark:
                self._pack_since(mark, tensors_of(result), tensors_of((args, kwargs)))
            return result
        finally:
            _is_packing.reset(token)

    def _pack_since(self, mark: int, results: list[Tensor], arguments: list[Tensor]) -> None:
        # An argument that was written in place has a new node too.
        touched = [tensor for tensor in (*results, *arguments) if not tensor.is_sparse]
        tensors, savers = runtime.saved_since(touched, mark, touched)
        remaining = iter(tensors)
        for node, number, places, are_outputs in savers:
            with no_grad():
                packed = [self._pack(next(remaining), is_output) for is_output in are_outputs]
            parcel = parcels[number] = _Parcel(places, packed, self.unpack_hook)
            runtime.add_hook(node, "before", Lent(parcel.fill), None)
            runtime.add_hook(node, "after", Lent(parcel.empty), None)
            parcel.empty()

    def _pack(self, tensor: Tensor, is_own_output: bool) -> Any:
        packed = self.pack_hook(tensor)
        # A node that held its own output would never be freed.
        return tensor.detach() if is_own_output and packed is tensor else packed


def packing_saved(record: Callable[..., Any], *args: Any) -> Any:
    """`record(*args)`, which makes a node that no mode hears of, under the innermost hooks."""
    hooks = [mode for mode in _modes.get() if isinstance(mode, saved_tensors_hooks)]
    return hooks[-1].__torch_function__(record, (), args) if hooks else record(*args)


class save_on_cpu(saved_tensors_hooks):
    """In this block, the results that ops save wait for the backward pass outside the GPU's memory."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> Tensor:
            # A parameter stays on the GPU whatever is saved.
            return tensor.detach() if tensor.is_leaf and tensor.requires_grad else runtime.off_gpu(tensor)

        super().__init__(pack, lambda tensor: tensor)
