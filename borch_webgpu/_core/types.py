"""The small value types: dtype, Size, device, layout and memory format."""

import math
from typing import Any, Self, SupportsIndex, overload

from . import bridge


class NamedInFull(type):
    """Python's own errors then say `'torch.Size' object ...`, as they do of PyTorch's built-in classes."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> "NamedInFull":
        full_name = f"{namespace['__module__']}.{name}"
        return super().__new__(cls, full_name, bases, {"__qualname__": name, **namespace})

    @property
    def __name__(cls) -> str:  # type: ignore[override]
        return cls.__qualname__


class Named(metaclass=NamedInFull):
    """A constant that prints as `torch.name` and crosses the bridge as its name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class dtype(Named):
    """The type of a tensor's elements."""

    __module__ = "torch"

    def __init__(self, name: str, itemsize: int, label: str, typecode: str) -> None:
        super().__init__(name)
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self.is_complex = "complex" in name
        self.is_signed = name != "bool" and not name.startswith("uint")
        self._label = label
        """As in `FloatTensor`."""
        self._typecode = typecode
        """The `struct` code of one element, or of each part of a complex one."""

    def to_real(self) -> "dtype":
        return DTYPES[f"float{4 * self.itemsize}"] if self.is_complex else self

    def to_complex(self) -> "dtype":
        name = f"complex{16 * self.to_real().itemsize}"
        if name not in DTYPES or not self.to_real().is_floating_point:
            raise RuntimeError(f"{self} has no complex counterpart")
        return DTYPES[name]


DTYPES = {
    row[0]: dtype(*row)
    for row in [
        ("bool", 1, "Bool", "?"),
        ("uint8", 1, "Byte", "B"),
        ("int8", 1, "Char", "b"),
        ("int16", 2, "Short", "h"),
        ("int32", 4, "Int", "i"),
        ("int64", 8, "Long", "q"),
        ("uint16", 2, "UInt16", "H"),
        ("uint32", 4, "UInt32", "I"),
        ("uint64", 8, "UInt64", "Q"),
        ("float16", 2, "Half", "e"),
        ("bfloat16", 2, "BFloat16", ""),
        ("float32", 4, "Float", "f"),
        ("float64", 8, "Double", "d"),
        ("complex64", 8, "ComplexFloat", "f"),
        ("complex128", 16, "ComplexDouble", "d"),
    ]
}
DTYPE_ALIASES = {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
PYTHON_DTYPES: dict[type, str] = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


class layout(Named):
    __module__ = "torch"


class memory_format(Named):
    __module__ = "torch"


CONSTANTS: dict[str, Named] = {
    **DTYPES,
    **{alias: DTYPES[name] for alias, name in DTYPE_ALIASES.items()},
    "strided": layout("strided"),
    **{
        name: memory_format(name)
        for name in ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")
    },
}


class Size(tuple[int, ...], metaclass=NamedInFull):
    """A tensor's shape."""

    __module__ = "torch"
    __slots__ = ()

    def __repr__(self) -> str:
        return f"torch.Size({list(map(int, self))})"

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> "Size": ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if type(item) is tuple else item

    def __add__(self, other: tuple[Any, ...]) -> "Size":
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: tuple[Any, ...]) -> "Size":
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: SupportsIndex) -> "Size":
        return Size(tuple.__mul__(self, count))

    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (tuple(self),)

    def numel(self) -> int:
        return math.prod(self)


class device(metaclass=NamedInFull):
    """Names a device. A tensor with values is on `cpu`, for which `webgpu` is another name."""

    __module__ = "torch"
    _TYPES = ("cpu", "cuda", "mps", "xpu", "xla", "meta")

    def __init__(self, type: "str | int | device", index: int | None = None) -> None:
        kind, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        self.type: str = "cpu" if kind == "webgpu" else kind
        self.index: int | None = int(number) if number else index
        if self.type not in self._TYPES:
            raise RuntimeError(
                f"Expected one of {', '.join(self._TYPES)}, webgpu "
                f"device type at start of device string: {type}"
            )

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type='{self.type}'{'' if self.index is None else f', index={self.index}'})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self),)

    def __enter__(self) -> Self:
        from . import default_device

        if self.type not in ("cpu", "meta"):
            raise RuntimeError(
                f'There is no "{self.type}" device in a browser tab. Tensors on "cpu" use its GPU.'
            )
        default_device.enter(self)
        return self

    def __exit__(self, *exception: object) -> None:
        from . import default_device

        default_device.leave()


CPU, META = device("cpu"), device("meta")

bridge.introduce(Size=Size)
bridge.introduce_constant("cpu", CPU)
bridge.introduce_constant("meta", META)
for _constant in set(CONSTANTS.values()):
    bridge.introduce_constant(_constant._name, _constant)
bridge.shorten_item_of_size(Size.__getitem__)
