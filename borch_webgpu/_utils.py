"""How a tensor is pickled. Checkpoints name these functions, in a module of this name."""

from collections import OrderedDict
from typing import Any

from ._tensor import Tensor, _rebuild_from_type_v2
from .nn.parameter import Parameter
from .storage import TypedStorage


def reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    state = tensor._attributes()
    if isinstance(tensor, Parameter):
        parts: Any = (tensor.data, tensor.requires_grad, OrderedDict())
        return (_rebuild_parameter_with_state, (*parts, state)) if state else (_rebuild_parameter, parts)
    geometry = (tensor.storage_offset(), tuple(tensor.shape), tensor.stride())
    args: Any = (tensor.storage(), *geometry, tensor.requires_grad, OrderedDict())
    if type(tensor) is Tensor and not state:
        return _rebuild_tensor_v2, args
    return _rebuild_from_type_v2, (_rebuild_tensor_v2, type(tensor), args, state)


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


def _rebuild_parameter(data: Tensor, requires_grad: bool, hooks: Any) -> Parameter:
    return Parameter(data, requires_grad)


def _rebuild_parameter_with_state(data: Tensor, requires_grad: bool, hooks: Any, state: Any) -> Parameter:
    return _rebuild_from_type_v2(Parameter, Parameter, (data, requires_grad), state)  # type: ignore[return-value]
