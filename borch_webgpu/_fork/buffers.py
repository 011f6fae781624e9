"""Copies of tensors and arrays. Views of one block of memory stay views of one block."""

import copy
from collections.abc import Container
from typing import Any

from .._core.forwarding import runtime
from .._tensor import Tensor


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _root_of(array: Any) -> Any:
    """The array that holds all of `array`'s block."""
    root = array
    while hasattr(root.base, "strides") and hasattr(root.base, "base"):
        root = root.base
    return root


def key_of(block: Any) -> int:
    return -block.data_ptr() if isinstance(block, Tensor) else id(block)


def is_common_memory(array: Any) -> bool:
    """Whether processes would share it anyway: it is a mapped file, or nobody can write it."""
    root = _root_of(array)
    return not root.flags.writeable or getattr(root, "mode", None) in ("r+", "w+")


class Buffers:
    """Copies each block once. A block is a flat tensor over a storage, or an array, the root of its views."""

    def __init__(self, shared: Container[int] = (), *, may_share: bool = False) -> None:
        self.may_share = may_share
        """Whether a copy may be read-only."""
        self.has_images = False
        self._shared = shared
        self.blocks: dict[int, tuple[Any, Any]] = {}
        """Each original with its copy."""

    def of_tensor(self, tensor: Tensor) -> Tensor:
        if not tensor.numel() or tensor.is_conj() or tensor.is_neg():
            return tensor.detach().clone()
        block = runtime.whole_storage(tensor)
        if (key := key_of(block)) in self._shared:
            return tensor.detach()
        original, twin = self.blocks.get(key) or (block, block.clone())
        if (original.dtype, original.shape) != (block.dtype, block.shape):
            return tensor.detach().clone()
        original._outlives_scopes = twin._outlives_scopes = True
        self.blocks[key] = original, twin
        return twin.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).detach()

    def of_array(self, array: Any) -> Any:
        root = _root_of(array)
        is_plain = type(array).__name__ == type(root).__name__ == "ndarray"
        if not (is_plain and array.size and root.flags.forc):
            return copy.deepcopy(array)
        if (key := key_of(root)) in self._shared:
            view = array.view()
            view.flags.writeable = False
            return view
        if key not in self.blocks:
            self.blocks[key] = root, root.copy("K")
        twin = self.blocks[key][1]
        if array is root:
            return twin
        offset = _address(array) - _address(root)
        return type(array)(array.shape, array.dtype, twin.ravel("K"), offset, array.strides)


class LooseBuffers(Buffers):
    """Copies only the elements that each tensor or array shows."""

    def of_tensor(self, tensor: Tensor) -> Tensor:
        return tensor.detach().clone()

    def of_array(self, array: Any) -> Any:
        return array.copy("K")
