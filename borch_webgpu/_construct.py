"""Tensors from Python data."""

import array
import functools
import sys
from typing import Any

from ._core.default_device import get_default_device
from ._core.forwarding import find, runtime
from ._core.handles import Memory
from ._core.overriding import heard_by_modes
from ._core.types import CPU, DTYPES, META, Size
from ._core.types import dtype as DType
from ._tensor import Tensor

_empty: Any = find("torch", "empty")
_default_dtype: Any = find("torch", "get_default_dtype")
_PLAIN_TYPES = {
    bool: ("bool", "B"),
    int: ("int64", "q"),
    float: ("float64", "d"),
    complex: ("complex128", "d"),
}
_MOST_DIMENSIONS = 128


def _is_array(data: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, (numpy.ndarray, numpy.generic))


def _is_sequence(data: Any) -> bool:
    if isinstance(data, Tensor) or _is_array(data):
        return data.ndim > 0 and not (isinstance(data, Tensor) and data.numel() == 1)
    return (
        hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, (str, bytes, dict))
    )


def _flatten(data: Any) -> tuple[list[int], list[Any]]:
    shape: list[int] = []
    level = [data]
    while level and _is_sequence(level[0]):
        if isinstance(level[0], Tensor):
            raise ValueError("only one element tensors can be converted to Python scalars")
        if len(shape) == _MOST_DIMENSIONS:
            raise ValueError(f"too many dimensions '{type(level[0]).__name__}'")
        shape.append(len(level[0]))
        below: list[Any] = []
        for item in level:
            if type(item) is not list and not _is_sequence(item):
                raise TypeError("not a sequence")
            if len(item) != shape[-1]:
                raise ValueError(
                    f"expected sequence of length {shape[-1]} at dim {len(shape) - 1} (got {len(item)})"
                )
            below.extend(item)
        level = below
    return shape, level


def _natural_dtype(item: Any) -> DType:
    if isinstance(item, Tensor):
        return item.dtype
    if _is_array(item):
        return Tensor._of_array(item).dtype
    if isinstance(item, str):
        raise ValueError("too many dimensions 'str'")
    if isinstance(item, (float, complex)):
        default = _default_dtype()
        return default if isinstance(item, float) else DTYPES[f"complex{16 * max(default.itemsize, 4)}"]
    if isinstance(item, int):
        return DTYPES["bool" if isinstance(item, bool) else "int64"]
    if _is_sequence(item):
        raise TypeError(f"must be real number, not {type(item).__name__}")
    raise RuntimeError(f"Could not infer dtype of {type(item).__name__}")


def _from_sequence(data: Any, dtype: DType | None) -> Tensor:
    if isinstance(data, str):
        raise TypeError("new(): invalid data type 'str'")
    shape, items = _flatten(data)
    samples = dict(zip(map(type, items), items, strict=True))
    if not samples.keys() <= _PLAIN_TYPES.keys():
        samples = {(type(item), getattr(item, "dtype", None)): item for item in items}  # type: ignore[misc]
        natural = [_natural_dtype(item) for item in samples.values()]
        items = [
            item._as_number() if isinstance(item, Tensor) else item.item() if _is_array(item) else item
            for item in items
        ]
    else:
        natural = [_natural_dtype(item) for item in samples.values()]
    inferred = runtime.promote_all(natural)
    floating = inferred.is_floating_point or getattr(dtype, "is_floating_point", False)
    widest = complex if inferred.is_complex else float if floating else int
    carrier, typecode = _PLAIN_TYPES[widest]
    if widest is int and (dtype or inferred) is DTYPES["uint64"] and min(items, default=0) >= 0:
        carrier, typecode = "uint64", "Q"
    if widest is complex:
        items = [part for item in items for part in (item.real, item.imag)]
    try:
        packed = array.array(typecode, items)
    except OverflowError:
        raise ValueError("Overflow when unpacking long long") from None
    return runtime.from_memory(Memory.of(packed), carrier, shape, dtype or inferred)


def _plain(data: Tensor) -> Tensor:
    return data if type(data) is Tensor or data.is_sparse else data.as_subclass(Tensor)


def _device_for(asked: Any) -> Any:
    """None leaves the data where it is."""
    return META if asked is None and get_default_device() is META else asked


@heard_by_modes
def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new tensor with a copy of `data`: a number, nested sequences, an array or a tensor."""
    if isinstance(data, Tensor):
        result = _plain(data).detach().to(dtype or data.dtype, copy=True)
    elif _is_array(data) or hasattr(data, "__array__"):
        from ._numpy import copy_of_array

        result = copy_of_array(data, dtype)
    else:
        result = _from_sequence(data, dtype)
    if (device := _device_for(device)) is not None:
        result = result.to(device)
    if requires_grad and not (result.is_floating_point() or result.is_complex()):
        raise RuntimeError("Only Tensors of floating point and complex dtype can require gradients")
    return result.requires_grad_() if requires_grad else result


def from_numpy(values: Any) -> Tensor:
    """A tensor that shares the array's memory."""
    from ._numpy import tensor_over

    return tensor_over(values)


def as_tensor(data: Any, dtype: DType | None = None, device: Any = None) -> Tensor:
    """`data` as a tensor, copied only if it must be."""
    if _is_array(data) and data.ndim > 0 and (dtype is None or data.dtype.name in DTYPES):
        from ._numpy import tensor_over

        data = tensor_over(data, dtype)
    if isinstance(data, Tensor):
        return data.to(_device_for(device), dtype)
    return tensor(data, dtype=dtype, device=device)


def asarray(
    obj: Any,
    *,
    dtype: DType | None = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """`as_tensor`, where `copy` demands or forbids a copy."""
    if copy is False and not (isinstance(obj, Tensor) or _is_array(obj)):
        raise ValueError("can't alias arbitrary sequence into a tensor.")
    if isinstance(obj, Tensor) or _is_array(obj):
        stays_int32 = _is_array(obj) and dtype is DTYPES["int32"] and obj.dtype.name == "int32"
        source = as_tensor(obj, dtype if stays_int32 else None, device)
    else:
        source = tensor(obj, dtype=dtype, device=device)
    if copy is False and dtype not in (None, source.dtype):
        raise ValueError(f"can't alias tensor with dtype '{source.dtype}' into dtype '{dtype}'.")
    result = source.to(device, dtype, copy=bool(copy))
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


def frombuffer(
    buffer: Any, *, dtype: DType, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector that shares the memory of `buffer`."""
    import numpy

    # NumPy has no bfloat16.
    values = numpy.frombuffer(buffer, "int16" if dtype is DTYPES["bfloat16"] else dtype._name, count, offset)
    shared = as_tensor(values, DTYPES[values.dtype.name], CPU)
    return (shared if shared.dtype is dtype else shared.view(dtype)).requires_grad_(requires_grad)


def broadcast_shapes(*shapes: Any) -> Size:
    """The shape that all of `shapes` broadcast to."""
    return functools.reduce(runtime.broadcast_pair, shapes, Size())


def is_tensor(obj: object) -> bool:
    return isinstance(obj, Tensor)


def typename(obj: Any, /) -> str:
    """A tensor's legacy type name, or the full name of a class, a function or an object's class."""
    if isinstance(obj, Tensor):
        return obj.type()
    module = getattr(obj, "__module__", None)
    name = getattr(obj, "__qualname__", None) or getattr(obj, "__name__", type(obj).__name__)
    return name if module in (None, "builtins") else f"{module}.{name}"


def legacy_tensor(
    dtype: DType | None, *args: Any, data: Any = None, size: Any = None, device: Any = None
) -> Tensor:
    """`Tensor(2, 3)` is uninitialised and `Tensor([2, 3])` holds those values."""
    if data is not None or size is not None:
        args = (*args, Size(size) if data is None else data)
    if len(args) == 1 and isinstance(args[0], Tensor):
        if dtype is not None and args[0].dtype is not dtype:
            raise TypeError(f"expected a {dtype._label} tensor (got {args[0].dtype._label})")
        return args[0]
    dtype, device = dtype or _default_dtype(), device or CPU
    if len(args) == 1 and isinstance(args[0], float):
        raise TypeError("new(): data must be a sequence (got float)")
    if len(args) == 1 and _is_sequence(args[0]) and not isinstance(args[0], Size):
        return tensor(args[0], dtype=dtype, device=device)
    return _empty(*(args or (0,)), dtype=dtype, device=device)


class _LegacyType(type):
    dtype: DType

    def __call__(cls, *args: Any, **keywords: Any) -> Tensor:
        return legacy_tensor(cls.dtype, *args, **keywords)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.dtype is cls.dtype


LEGACY_TYPES = {
    f"{dtype._label}Tensor": _LegacyType(f"{dtype._label}Tensor", (), {"dtype": dtype, "__module__": "torch"})
    for dtype in DTYPES.values()
    if not dtype.is_complex and not dtype._label.startswith("UInt")
}
