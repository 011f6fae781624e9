"""`Tensor`: a handle to one of the runtime's tensors. Its methods are found in borch.ts when first used."""

import array
import copy
import gc
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ._core import bridge, calls, members
from ._core.calls import invoke, type_name
from ._core.forwarding import find, op_number, runtime
from ._core.handles import Handle, Memory
from ._core.indices import index_items, rows_of
from ._core.operators import install_operators
from ._core.overriding import (
    DisableTorchFunctionSubclass,
    ask,
    disabled_torch_function,
    mark_plain,
    open_modes,
    overridable,
    overriders_among,
    plain_classes,
)
from ._core.types import CONSTANTS, DTYPES
from ._core.types import dtype as DType

if TYPE_CHECKING:
    import builtins

    from _borch_ops.tensor import TensorOps
else:
    TensorOps = Handle

Subclass = TypeVar("Subclass", bound="Tensor")

_INDEX, _ASSIGN = op_number("runtime", "index"), op_number("runtime", "assign")
_shape_of: Any = find("property", "shape", asks=False)
_dtype_of: Any = find("property", "dtype", asks=False)
_requires_grad: Any = find("property", "requires_grad", asks=False)
_device_of: Any = find("property", "device", asks=False)
_is_meta: Any = find("property", "is_meta", asks=False)
_item: Any = find("Tensor", "item", asks=False)
_detach: Any = find("Tensor", "detach", asks=False)


def _as_class(result: Any, cls: type) -> Any:
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if isinstance(result, (tuple, list)):
        return type(result)([_as_class(item, cls) for item in result])
    return result


class Tensor(TensorOps, metaclass=members.TensorType):
    """An array of one dtype that can record the ops applied to it."""

    __module__ = "torch"
    __array_priority__ = 1000

    layout = CONSTANTS["strided"]
    is_cuda = is_mps = is_sparse = is_quantized = is_nested = False
    name = None
    volatile = False

    _last_grad: "weakref.ref[Tensor] | None" = None
    _sparse_grad: "Tensor | None" = None
    _outlives_scopes = _is_shared = False
    _hook_tables: "weakref.WeakValueDictionary[tuple[int, str], Any] | None" = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "__torch_dispatch__" in vars(cls):
            raise NotImplementedError(
                f"{cls.__name__} defines __torch_dispatch__, which borch never calls: "
                "there are no ATen ops here. Use __torch_function__."
            )
        if not cls.__module__.startswith(("torch.", "torchvision.")):
            members.find_all()
        if cls.__torch_function__ is disabled_torch_function:
            mark_plain(cls)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Runs `func`, and gives its tensors this class."""
        if not all(issubclass(cls, other) for other in types):
            return NotImplemented
        with DisableTorchFunctionSubclass():
            return _as_class(func(*args, **(kwargs or {})), cls)

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        from ._construct import legacy_tensor

        return legacy_tensor(None, *args, **keywords).as_subclass(cls)

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return members.member(name).__get__(self, type(self))

    def __dir__(self) -> list[str]:
        return members.listing(list(super().__dir__()))

    def as_subclass(self, cls: "builtins.type[Subclass]") -> Subclass:
        other: Any = runtime.alias(self) if _requires_grad(self) else _detach(self)
        other.__class__ = cls
        return other

    @staticmethod
    def _make_subclass(
        cls: "builtins.type[Subclass]", data: "Tensor", require_grad: bool = False
    ) -> Subclass:
        made = _detach(data).requires_grad_(require_grad)
        made.__class__ = cls
        return made

    @staticmethod
    def _everything() -> "list[Tensor]":
        """Every live tensor, for the rare lookups that must give back the user's own object."""
        return [found for found in gc.get_objects() if issubclass(type(found), Tensor) and found._handle]

    @staticmethod
    def _of_array(values: Any) -> "Tensor":
        from ._numpy import copy_of_array

        return copy_of_array(values)

    @staticmethod
    def _of_complex(value: complex) -> "Tensor":
        return runtime.complex_literal(value.real, value.imag)

    def _set_requires_grad(self, wanted: bool) -> None:
        if not self.is_leaf and wanted:
            raise RuntimeError("you can only change requires_grad flags of leaf variables.")
        self.requires_grad_(wanted)

    if TYPE_CHECKING:

        @property
        def requires_grad(self) -> bool: ...
        @requires_grad.setter
        def requires_grad(self, wanted: bool) -> None: ...

    else:
        shape, dtype = property(_shape_of), property(_dtype_of)
        requires_grad = property(_requires_grad, _set_requires_grad)
        device, is_meta = property(_device_of), property(_is_meta)

    @property
    def is_cpu(self) -> bool:
        return not self.is_meta

    @property
    def grad(self) -> "Tensor | None":
        if self._sparse_grad is not None:
            return self._sparse_grad
        gradient = runtime.grad_of(self, None if self._last_grad is None else self._last_grad())
        if gradient is not None:
            gradient._outlives_scopes = True
            self._last_grad = weakref.ref(gradient)
        elif type(self) is Tensor and not self.is_leaf and not self.retains_grad:
            calls.warn(
                "The .grad attribute of a Tensor that is not a leaf Tensor is being accessed. "
                "It stays None unless you call .retain_grad() before the backward pass.",
            )
        return gradient

    @grad.setter
    def grad(self, gradient: "Tensor | None") -> None:
        if getattr(gradient, "is_sparse", False):
            self._sparse_grad, gradient = gradient, None
        elif self._sparse_grad is not None:
            self._sparse_grad = None
        runtime.set_grad(self, gradient)
        self._last_grad = None if gradient is None else weakref.ref(gradient)
        if gradient is not None:
            gradient._outlives_scopes = True

    @grad.deleter
    def grad(self) -> None:
        self.grad = None

    @property
    def grad_fn(self) -> Any:
        from .autograd.graph import node_of

        return node_of(self)

    def register_hook(self, hook: "Callable[[Tensor], Tensor | None]") -> Any:
        """`hook(grad)` runs when this tensor's gradient is known, and may return another."""
        from .autograd.graph import hook_gradient

        return hook_gradient(self, hook)

    def register_post_accumulate_grad_hook(self, hook: "Callable[[Tensor], None]") -> Any:
        """`hook(tensor)` runs when this leaf's `.grad` has been updated."""
        from .autograd.graph import hook_accumulation

        return hook_accumulation(self, hook)

    @property
    def _base(self) -> "Tensor | None":
        return runtime.base_of(self, Tensor._everything())

    @property
    def _version(self) -> int:
        if self.is_inference():
            raise RuntimeError("Inference tensors do not track version counter.")
        return runtime.version_of(self)

    @property
    def data(self) -> "Tensor":
        alias = runtime.data(self)
        return alias if type(self) in plain_classes else _as_class(alias, type(self))

    @data.setter
    def data(self, source: "Tensor") -> None:
        if not isinstance(source, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(source).__name__}")
        runtime.set_data(self, source)

    def item(self) -> Any:
        """The value of a one-element tensor, as a Python number."""
        if open_modes and (modes := overriders_among(())):
            return ask(modes, Tensor.item, (self,), None)
        value = _item(self)
        return complex(*value) if type(value) is tuple else value

    @overridable
    def tolist(self) -> Any:
        """The values as nested Python lists."""
        shape, dtype = self.shape, self.dtype
        if not shape:
            return self.item()
        source = self.detach().float() if dtype.is_floating_point and dtype.itemsize == 2 else self
        raw = array.array("B", bytes(shape.numel() * source.dtype.itemsize))
        runtime.to_memory(source, Memory.of(raw))
        values: list[Any] = memoryview(raw).cast(source.dtype._typecode).tolist() if raw else []  # type: ignore[call-overload]
        if dtype.is_complex:
            values = list(map(complex, values[::2], values[1::2]))
        for dim in range(len(shape) - 1, 0, -1):
            values = [values[row * shape[dim] : (row + 1) * shape[dim]] for row in range(shape[:dim].numel())]
        return values

    @overridable
    def numpy(self, *, force: bool = False) -> Any:
        """A NumPy array that shares this tensor's memory."""
        from ._numpy import array_over

        return array_over(self.detach().resolve_conj() if force else self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        from ._numpy import as_array

        return as_array(self, dtype, copy)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func is not sys.modules["numpy"].linspace:
            return func._implementation(*args, **kwargs)
        from ._numpy import linspace_between_tensors

        return linspace_between_tensors(*args, **kwargs)

    def __array_wrap__(self, values: Any, context: Any = None, return_scalar: bool = False) -> "Tensor":
        return Tensor._of_array(values.astype("uint8") if values.dtype == bool else values)

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        """The legacy name of this tensor's type, or the tensor converted to `dtype`."""
        if dtype is None:
            return f"torch.{'meta.' if self.is_meta else ''}{self.dtype._label}Tensor"
        if isinstance(dtype, str):
            by_name = {f"torch.{known._label}Tensor": known for known in DTYPES.values()}
            if dtype not in by_name:
                raise ValueError(f"invalid type: '{dtype}'")
            return self.to(by_name[dtype])
        return self.float() if dtype is Tensor else self.to(getattr(dtype, "dtype", dtype))

    def cuda(self, *args: Any, **keywords: Any) -> "Tensor":
        return self.to("cuda")

    @overridable
    def new(self, *args: Any, device: Any = None) -> "Tensor":
        """As `Tensor(...)`, with this tensor's dtype."""
        from ._construct import legacy_tensor

        return legacy_tensor(self.dtype, *args, device=device or self.device)

    @overridable
    def new_tensor(
        self, data: Any, *, dtype: DType | None = None, device: Any = None, **options: Any
    ) -> "Tensor":
        """As `torch.tensor`, with this tensor's dtype and device by default."""
        from ._construct import tensor

        return tensor(data, dtype=dtype or self.dtype, device=device or self.device, **options)

    def apply_(self, callable: Callable[[Any], Any]) -> "Tensor":
        """Replaces each element by `callable(element)`."""
        return self.map_(self, lambda element, _: callable(element))

    def map_(self, tensor: "Tensor", callable: Callable[[Any, Any], Any]) -> "Tensor":
        """Replaces each element by `callable(element, other)`, where `other` comes from `tensor`."""
        if self.requires_grad or tensor.requires_grad:
            raise RuntimeError(
                "Can't call apply_() on Variable that requires grad. Use var.detach().apply_() instead."
            )
        values = map(callable, self.flatten().tolist(), tensor.expand(self.shape).flatten().tolist())
        return self.copy_(self.new_tensor(list(values)).view(self.shape))

    def storage(self) -> Any:
        """All the elements that this tensor is a view of."""
        from .storage import TypedStorage

        return TypedStorage(self)

    def untyped_storage(self) -> Any:
        return self.storage().untyped()

    def to_sparse(self, *args: Any, **keywords: Any) -> "Tensor":
        """The nonzero elements and their places, in COO layout."""
        from .sparse._conversion import to_sparse

        return to_sparse(self, *args, **keywords)

    def to_sparse_coo(self) -> "Tensor":
        return self.to_sparse()

    def sparse_mask(self, mask: "Tensor") -> "Tensor":
        """The elements at the indices of the sparse tensor `mask`, as a sparse tensor."""
        from .sparse._conversion import sparse_mask

        return sparse_mask(self, mask)

    def to_dense(self, dtype: DType | None = None, *, masked_grad: bool = True) -> "Tensor":
        return self if dtype is None else self.to(dtype)

    def get_device(self) -> int:
        return -1

    def pin_memory(self) -> "Tensor":
        """This tensor: the runtime moves data to the GPU itself."""
        return self

    def share_memory_(self) -> "Tensor":
        """Makes loader workers share this tensor, where they would each have a copy."""
        self._is_shared = True
        return self

    def is_pinned(self) -> bool:
        return False

    def is_shared(self) -> bool:
        return self._is_shared

    def __getitem__(self, index: Any) -> "Tensor":
        if (open_modes or type(self) not in plain_classes) and (
            overriders := overriders_among((self, index))
        ):
            return ask(overriders, Tensor.__getitem__, (self, index), None)
        return invoke(_INDEX, (self, index_items(index)), None, Tensor.__getitem__)

    def __setitem__(self, index: Any, value: Any) -> None:
        if (open_modes or type(self) not in plain_classes) and (
            overriders := overriders_among((self, index, value))
        ):
            ask(overriders, Tensor.__setitem__, (self, index, value), None)
            return
        if not isinstance(value, (Tensor, int, float, complex)) and getattr(value, "ndim", None) != 0:
            raise TypeError(f"can't assign a {type_name(value)} to a {self.type()}")
        invoke(_ASSIGN, (self, index_items(index), value), None, Tensor.__setitem__)

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("len() of a 0-d tensor")
        return shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        if not self.shape:
            raise TypeError("iteration over a 0-d tensor")
        return rows_of(self)

    def __invert__(self) -> "Tensor":
        if self.dtype.is_floating_point or self.dtype.is_complex:
            raise TypeError("~ (operator.invert) is only implemented on integer and Boolean-type tensors")
        return self.bitwise_not()

    def __reversed__(self) -> "Tensor":
        return self.flip(0) if self.shape else self

    def __contains__(self, element: Any) -> bool:
        return bool((self == element).any())

    def __bool__(self) -> bool:
        count = self.shape.numel()
        if count != 1:
            raise RuntimeError(
                f"Boolean value of Tensor with {'more than one value' if count else 'no values'} is ambiguous"
            )
        return bool(self.item())

    def _as_number(self) -> Any:
        if self.shape.numel() != 1:
            raise ValueError("only one element tensors can be converted to Python scalars")
        return self.item()

    def __float__(self) -> float:
        return float(self._as_number())

    def __int__(self) -> int:
        return int(self._as_number())

    def __complex__(self) -> complex:
        return complex(self._as_number())

    def __index__(self) -> int:
        if self.dtype.is_floating_point or self.dtype.is_complex or self.shape.numel() != 1:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(self.item())

    @overridable
    def __repr__(self) -> str:
        from ._printing import show

        return show(self) if type(self) is Tensor else show(self, type(self).__name__)

    def __format__(self, spec: str) -> str:
        return (
            format(self.item(), spec)
            if not self.shape and type(self) is Tensor and not self.is_meta
            else object.__format__(self, spec)
        )

    def _attributes(self) -> dict[str, Any]:
        """What users have set on this object."""
        return {name: value for name, value in vars(self).items() if not hasattr(Tensor, name)}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tensor":
        if not self.is_leaf:
            raise RuntimeError(
                "Only Tensors created explicitly by the user (graph leaves) "
                "support the deepcopy protocol at the moment."
            )
        # Views of one storage stay views of one storage.
        storages = memo.setdefault(id(Tensor), {})
        storage = self.storage()
        key = storage._identity()
        if key not in storages:
            storages[key] = storage._elements.clone()
        window = storages[key].as_strided(self.shape, self.stride(), self.storage_offset())
        twin = Tensor._make_subclass(type(self), window, self.requires_grad)
        twin._outlives_scopes = self._outlives_scopes
        twin.grad = copy.deepcopy(self.grad, memo)
        vars(twin).update(copy.deepcopy(self._attributes(), memo))
        return twin

    def __copy__(self) -> "Tensor":
        twin = Tensor._make_subclass(type(self), self.data, self.requires_grad)
        vars(twin).update(self._attributes())
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        from ._utils import reduce_tensor

        return reduce_tensor(self)


def _rebuild_from_type_v2(rebuild: Any, cls: type, args: tuple[Any, ...], state: Any) -> Tensor:
    """Pickles of subclasses, and of tensors with attributes, name this function in this module."""
    tensor = rebuild(*args)
    tensor.__class__ = cls
    vars(tensor).update(state or {})
    return tensor


calls.tensor_class = Tensor
mark_plain(Tensor)
bridge.introduce(Tensor=Tensor)
bridge.shorten(Tensor.__getitem__, _INDEX, "getitem")
bridge.shorten(Tensor.__setitem__, _ASSIGN, "setitem")
install_operators(Tensor)
