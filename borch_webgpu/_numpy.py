"""Sharing memory with NumPy. It is imported only once an array is in play."""

import array
import types
import weakref
from typing import Any

import numpy as np

from . import is_grad_enabled
from ._core import bridge
from ._core.forwarding import runtime
from ._core.handles import Lent, Memory, collect_returned
from ._core.types import DTYPES
from ._core.types import dtype as DType
from ._tensor import Tensor


def _is_default_integer(values: Any) -> bool:
    """It has 32 bits in a browser and 64 on a desktop. `np.int32` is the same type, but `np.intc` is not."""
    return bool(values.dtype.char == "l")


def numpy_type(dtype: DType) -> str:
    """The type for an array that becomes a tensor of `dtype` again."""
    return "intc" if dtype is DTYPES["int32"] else dtype._name


def _dtype_name(values: Any) -> str:
    if values.dtype.name not in DTYPES:
        supported = ", ".join(name for name in DTYPES if name != "bfloat16")
        raise TypeError(
            f"can't convert np.ndarray of type numpy.{values.dtype.type.__name__}. "
            f"The only supported types are: {supported}. Convert the array with .astype() first."
        )
    return str(values.dtype.name)


def _memory_of(values: Any) -> Memory:
    if not values.size:
        # An empty array's address need not be aligned.
        return Memory(0, 0, values)
    last = sum((size - 1) * stride for size, stride in zip(values.shape, values.strides, strict=True))
    return Memory(values.__array_interface__["data"][0], last + values.itemsize, values)


def copy_of_array(data: Any, dtype: DType | None = None) -> Tensor:
    values = np.asarray(data)
    name = "int64" if _is_default_integer(values) else _dtype_name(values)
    values = np.require(values, dtype=name, requirements=["C", "A"])
    copied = runtime.from_memory(_memory_of(values), name, values.shape)
    return copied.to(dtype) if dtype else copied


def _unpin(loan: Lent, stays: bool) -> None:
    bridge.unpin(loan.id, stays)
    collect_returned()


class _ArrayHome:
    """Memory that an array brought. It is held `weakly` where the tensor is better off once the array is gone."""

    def __init__(self, values: Any, memory: Memory, weakly: bool) -> None:
        owner = values
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        self._interface = {"data": (memory.address, False), "shape": (memory.length,), "typestr": "|u1"}
        self.loan = loan = Lent(self)
        self._held: Any = None if weakly and owner.flags.owndata else owner
        # Two tensors over one array go on sharing it when the user has let go.
        if (other := _latest_homes.get(id(owner))) is not None and other._owner() is owner:
            self._held = other._held = owner
        _latest_homes[id(owner)] = self
        # NumPy calls back before it frees the memory.
        self._owner: Any = weakref.ref(owner, lambda _: _unpin(loan, stays=False))

    def bytes(self, used: int) -> Any:
        return np.asarray(types.SimpleNamespace(__array_interface__=self._interface, owner=self._owner()))


_latest_homes: weakref.WeakValueDictionary[int, _ArrayHome] = weakref.WeakValueDictionary()


class _TensorHome:
    """Memory that a storage has moved to, so that arrays can show it."""

    def __init__(self, tensor: Tensor, length: int) -> None:
        # Doubles, so that the bytes are aligned for every dtype.
        self._backing = array.array("d", [0.0]) * (length // 8 + 1)
        self._length, self._stays = length, False
        self._root: Any = lambda: None
        self._loan = Lent(self)
        try:
            runtime.pin(tensor, Memory(self._backing.buffer_info()[0], length, self._backing), self._loan)
        except BaseException:
            _unpin(self._loan, stays=False)
            raise

    def bytes(self, used: int) -> Any:
        # Moving out again after each row of a data set would copy all of it for each.
        self._stays |= 2 * used < self._length
        root = self._root()
        if root is None:
            root = np.frombuffer(self._backing, dtype=np.uint8, count=self._length)
            self._root = weakref.ref(root)
            weakref.finalize(root, lambda: _unpin(self._loan, self._stays))
        return root


def tensor_over(values: Any, dtype: DType | None = None) -> Tensor:
    """`dtype` is the one that the caller wants in the end."""
    if not isinstance(values, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(values).__name__})")
    name = _dtype_name(values)
    if any(stride < 0 and size > 1 for size, stride in zip(values.shape, values.strides, strict=True)):
        raise ValueError(
            "At least one stride in the given numpy array is negative, and tensors with negative strides are "
            "not currently supported. (You can probably work around this by making a "
            "copy of your array with array.copy().)"
        )
    if (
        not values.dtype.isnative
        or not values.flags.aligned
        or any(stride % values.itemsize for stride in values.strides)
    ):
        raise ValueError(
            "given numpy array is not aligned, or not in native byte order. Pass array.copy() instead."
        )
    strides = [abs(stride) // values.itemsize for stride in values.strides]
    widen = _is_default_integer(values) and dtype is not DTYPES["int32"]
    memory = _memory_of(values)
    home = _ArrayHome(values, memory, weakly=widen)
    return runtime.share_memory(memory, home.loan, name, values.shape, strides, widen)


def array_over(tensor: Tensor) -> Any:
    if tensor.is_meta:
        raise TypeError(
            "can't convert meta device type tensor to numpy. "
            "Use Tensor.cpu() to copy the tensor to host memory first."
        )
    if tensor.requires_grad and is_grad_enabled():
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    dtype, shape = tensor.dtype, tensor.shape
    if dtype is DTYPES["bfloat16"]:
        raise TypeError("Got unsupported ScalarType BFloat16")
    if dtype.is_complex and tensor.is_conj():
        raise RuntimeError(
            "Can't call numpy() on Tensor that has conjugate bit set. Use tensor.resolve_conj().numpy() instead."
        )
    if shape.numel() == 0:
        return np.empty(shape, dtype=numpy_type(dtype))
    found = runtime.claim_home(tensor)
    if found is None:
        values = array_over(tensor.detach().clone())
        values.flags.writeable = False
        return values
    home, length, is_narrower = found
    kind = np.dtype("l" if is_narrower else numpy_type(dtype))
    root = (home or _TensorHome(tensor, length)).bytes(shape.numel() * kind.itemsize)
    strides = [stride * kind.itemsize for stride in tensor.stride()]
    return np.ndarray(shape, kind, root, tensor.storage_offset() * kind.itemsize, strides)


def as_array(tensor: Tensor, dtype: Any, copy: bool | None) -> Any:
    """For NumPy's own functions, whose arithmetic must not wrap where the tensor's would not."""
    values = tensor.numpy()
    if not _is_default_integer(values) or dtype is not None or copy is False:
        return values.astype(dtype or values.dtype, copy=bool(copy))
    widened = values.astype("int64")
    widened.flags.writeable = bool(copy)
    return widened


def linspace_between_tensors(start: Any, stop: Any, *args: Any, **options: Any) -> Any:
    """The browser's NumPy would make a tensor of its scratch array, and then fail to write to it."""
    bounds = [bound.numpy() if isinstance(bound, Tensor) else bound for bound in (start, stop)]
    found = np.linspace(*bounds, *args, **options)
    return tuple(map(copy_of_array, found)) if isinstance(found, tuple) else copy_of_array(found)
