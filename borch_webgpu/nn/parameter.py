"""Tensors that a module learns or keeps, and the placeholders of lazy modules."""

from typing import Any, NoReturn, Self

from .._construct import legacy_tensor
from .._core.default_device import get_default_device
from .._core.members import TensorType
from .._core.overriding import disabled_torch_function, plain_classes
from .._printing import show
from .._tensor import Tensor

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class _ParameterType(TensorType):
    def __instancecheck__(cls, instance: object) -> bool:
        if type.__instancecheck__(cls, instance):
            return True
        return cls is Parameter and isinstance(instance, Tensor) and "_is_param" in vars(instance)


class Parameter(Tensor, metaclass=_ParameterType):
    """A leaf that a module registers when it is assigned as an attribute."""

    __torch_function__: Any = staticmethod(disabled_torch_function)
    _outlives_scopes = True

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Parameter() takes a Tensor, not {type(data).__name__}")
        parameter: Any = legacy_tensor(None, device=get_default_device()) if data is None else data.detach()
        if type(parameter) in plain_classes:
            parameter.__class__ = cls
        else:  # The data's class has behaviour of its own, which must last.
            parameter._is_param = parameter._outlives_scopes = True
        if requires_grad and not (parameter.dtype.is_floating_point or parameter.dtype.is_complex):
            raise RuntimeError("Only Tensors of floating point and complex dtype can require gradients")
        return parameter.requires_grad_(requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return type(self)(self.detach().clone(), self.requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{show(self)}"


class _BufferType(type):
    def __call__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        buffer: Any = (
            legacy_tensor(None) if data is None else data.detach().requires_grad_(data.requires_grad)
        )
        buffer.persistent, buffer._is_buffer = persistent, True
        return buffer

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and "_is_buffer" in vars(instance)


class Buffer(metaclass=_BufferType):
    """`Buffer(data)` is a tensor that a module registers as a buffer when it is assigned."""

    persistent: bool


class _Uninitialized(Tensor):
    """Has a dtype and no shape yet. The same object later becomes the tensor, so optimisers can hold it."""

    __torch_function__: Any = staticmethod(disabled_torch_function)
    cls_to_become: type
    _outlives_scopes = True

    def __new__(cls, requires_grad: bool = False, device: Any = None, dtype: Any = None) -> Any:
        placeholder = legacy_tensor(dtype, device=device or get_default_device()).requires_grad_(
            requires_grad
        )
        placeholder.__class__ = cls
        return placeholder

    def materialize(self, shape: tuple[int, ...], device: Any = None, dtype: Any = None) -> None:
        self.data = self.data.new_empty(shape, dtype=dtype, device=device)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(
            "Can't access the shape of an uninitialized parameter or buffer. "
            "Call the module on an example batch first."
        )

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "Attempted to use an uninitialized parameter in a function that needs its shape. "
            "Call the module on an example batch first."
        )

    # Counting or initialising a placeholder would quietly do nothing.
    numel = nelement = dim = uniform_ = normal_ = fill_ = zero_ = copy_ = _refuse

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.requires_grad,)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return type(self)(self.requires_grad, self.device, self.dtype)


class UninitializedParameter(_Uninitialized, Parameter):
    """A parameter whose shape the first input decides."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return super().__new__(cls, requires_grad, device, dtype)


class UninitializedBuffer(_Uninitialized):
    """A buffer whose shape the first input decides."""

    cls_to_become = Tensor

    def __new__(
        cls, requires_grad: bool = False, device: Any = None, dtype: Any = None, persistent: bool = True
    ) -> Any:
        placeholder = super().__new__(cls, requires_grad, device, dtype)
        placeholder.persistent, placeholder._is_buffer = persistent, True
        return placeholder


def is_lazy(param: object) -> bool:
    return isinstance(param, _Uninitialized)
