"""How a tensor is pickled. Checkpoints name these functions, in a module of this name."""

from collections import OrderedDict
from typing import Any

from ._checkpoints.placeholders import Unloaded
from ._construct import as_tensor
from ._core.overriding import DisableTorchFunctionSubclass
from ._core.types import DTYPES
from ._tensor import Tensor, _rebuild_from_type_v2
from .nn.parameter import Parameter
from .sparse._conversion import sparse_coo_tensor
from .sparse._tensor import sparse_coo
from .storage import STORAGE_TYPES, TypedStorage


def _state_of(tensor: Tensor) -> Any:
    if type(tensor).__getstate__ is not object.__getstate__:
        return tensor.__getstate__()
    return tensor._attributes()


def _with_state(tensor: Any, state: Any) -> Any:
    if hasattr(type(tensor), "__setstate__"):
        tensor.__setstate__(state)
    else:
        vars(tensor).update(state or {})
    return tensor


def _reduce_elements(tensor: Tensor) -> tuple[Any, ...]:
    if tensor.is_meta:
        layout = (tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.requires_grad)
        return _rebuild_meta_tensor_no_storage, layout
    # A conjugate view is saved as its base and a flag.
    flags = [{"conj": True}] if tensor.is_conj() else []
    plain = tensor.conj() if flags else tensor.resolve_neg()
    geometry = (plain.storage_offset(), tuple(plain.shape), plain.stride())
    args: Any = (plain.storage(), *geometry, tensor.requires_grad, OrderedDict())
    if f"{tensor.dtype._label}Storage" in STORAGE_TYPES:
        return _rebuild_tensor_v2, (*args, *flags)
    return _rebuild_tensor_v3, (*args, tensor.dtype)


def reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    state = _state_of(tensor)
    if issubclass(type(tensor), Parameter) or (tensor.is_sparse and isinstance(tensor, Parameter)):
        if tensor.is_sparse:
            del state["_is_param"]
        parts: Any = (tensor.data, tensor.requires_grad, OrderedDict())
        return (_rebuild_parameter_with_state, (*parts, state)) if state else (_rebuild_parameter, parts)
    with DisableTorchFunctionSubclass():
        rebuild, args = _reduce_elements(tensor)
    if type(tensor) is Tensor and not state:
        return rebuild, args
    return _rebuild_from_type_v2, (rebuild, type(tensor), args, state)


def _rebuild_tensor(
    storage: TypedStorage, offset: int, size: tuple[int, ...], stride: tuple[int, ...]
) -> Tensor:
    return storage._elements.as_strided(size, stride, offset).data


def _rebuild_tensor_v2(
    storage: TypedStorage,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    hooks: Any,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    tensor = _rebuild_tensor(storage, offset, size, stride)
    # PyTorch conjugates and negates lazily, and saves the flags.
    if metadata and metadata.get("conj"):
        tensor = tensor.conj()
    if metadata and metadata.get("neg"):
        tensor = -tensor
    return tensor.requires_grad_() if requires_grad else tensor


def _rebuild_tensor_v3(
    storage: Any,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    hooks: Any,
    dtype: Any,
    metadata: dict[str, bool] | None = None,
) -> Any:
    """The storage is one of bytes."""
    if isinstance(dtype, Unloaded):
        return Unloaded.of(f"a tensor of {dtype._what} with shape {list(size)}")
    if storage.dtype is DTYPES["uint8"]:
        # Kept, so that views of these bytes stay views.
        if "_retyped" not in vars(storage):
            whole = storage.nbytes() // dtype.itemsize * dtype.itemsize
            storage._retyped = storage._elements[:whole].view(dtype).clone()
        storage = TypedStorage(storage._retyped.view(dtype))
    return _rebuild_tensor_v2(storage, offset, size, stride, requires_grad, hooks, metadata)


def _rebuild_sparse_tensor(layout: Any, data: tuple[Any, ...]) -> Any:
    if layout is not sparse_coo:
        return Unloaded.of(f"a tensor of layout {layout} with shape {list(data[3])}")
    indices, values, size, is_coalesced = (*data, None)[:4]
    if isinstance(values, Unloaded):
        return values
    return sparse_coo_tensor(indices, values, size, is_coalesced=is_coalesced)


def _rebuild_device_tensor_from_cpu_tensor(data: Any, dtype: Any, device: Any, requires_grad: bool) -> Tensor:
    """From a device whose tensors have no storage, such as a TPU."""
    return as_tensor(data, dtype, "cpu").requires_grad_(requires_grad)


_rebuild_device_tensor_from_numpy = _rebuild_device_tensor_from_cpu_tensor


def _rebuild_meta_tensor_no_storage(
    dtype: Any, size: tuple[int, ...], stride: tuple[int, ...], requires_grad: bool
) -> Any:
    if isinstance(dtype, Unloaded):
        return Unloaded.of(f"a tensor of {dtype._what} with shape {list(size)}")
    return Tensor().new_empty_strided(size, stride, dtype=dtype, device="meta", requires_grad=requires_grad)


def _rebuild_qtensor(storage: TypedStorage, offset: int, size: tuple[int, ...], *rest: Any) -> Unloaded:
    return Unloaded.of(f"a quantized tensor with shape {list(size)}")


def _rebuild_nested_tensor(*parts: Any) -> Unloaded:
    return Unloaded.of("a nested tensor")


def _rebuild_wrapper_subclass(cls: type, *rest: Any) -> Unloaded:
    return Unloaded.of(f"a {cls.__name__}, a tensor subclass with no elements of its own")


def _rebuild_parameter(data: Any, requires_grad: bool, hooks: Any) -> Any:
    return data if isinstance(data, Unloaded) else Parameter(data, requires_grad)


def _rebuild_parameter_with_state(data: Any, requires_grad: bool, hooks: Any, state: Any) -> Any:
    return _with_state(_rebuild_parameter(data, requires_grad, hooks), state)


def _rebuild_with_class(rebuild: Any, cls: type, args: tuple[Any, ...], state: Any) -> Any:
    """A subclass, or a tensor with attributes."""
    tensor = rebuild(*args)
    if type(tensor) is Tensor:
        tensor.__class__ = cls
    return _with_state(tensor, state)
