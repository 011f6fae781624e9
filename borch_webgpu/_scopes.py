"""Explicit bounds on tensors' lives. Ordinary code needs none: a tensor goes with its last reference."""

import weakref
from typing import Self

from ._core import bridge
from ._core.calls import open_scopes
from ._core.handles import collect_returned
from ._tensor import Tensor


class scope:
    """Releases, when the block ends, the tensors made in it that are not marked.

    Parameters, gradients, module buffers and optimiser state outlive it without a mark.
    """

    def __init__(self) -> None:
        self._made: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()

    def adopt(self, tensor: Tensor) -> None:
        self._made[id(tensor)] = tensor

    def keep(self, tensor: Tensor) -> Tensor:
        """Hands `tensor` to the enclosing scope, which releases it."""
        depth = open_scopes.index(self)
        held = [inner._made.pop(id(tensor), None) for inner in open_scopes[depth:]]
        if depth > 0 and any(found is not None for found in held):
            open_scopes[depth - 1].adopt(tensor)
        return tensor

    def __enter__(self) -> Self:
        open_scopes.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        open_scopes.remove(self)
        for tensor in list(self._made.values()):
            if not tensor._outlives_scopes:
                handle, tensor._handle = tensor._handle, 0
                bridge.release(handle)
        self._made.clear()
        collect_returned()


def keep_alive(tensor: Tensor) -> Tensor:
    """No scope releases `tensor`. It still goes with its last Python reference."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"keep_alive() takes a Tensor, not {type(tensor).__name__}")
    tensor.dim()  # One that is already released raises here.
    tensor._outlives_scopes = True
    return tensor
