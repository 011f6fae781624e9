"""The ranges of the dtypes."""

from typing import Any

from . import _float8
from ._core.forwarding import find
from ._core.types import DTYPES, PYTHON_DTYPES
from ._core.types import dtype as DType

_default_dtype: Any = find("torch", "get_default_dtype")

# Bits of the exponent, and of the fraction.
_FLOAT_FORMATS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float64": (11, 52)}


def _name_of(caller: str, kind: Any) -> str:
    if isinstance(kind, DType):
        return kind._name
    if isinstance(kind, type) and kind in PYTHON_DTYPES:
        return PYTHON_DTYPES[kind]
    raise TypeError(
        f"{caller}(): argument 'type' (position 1) must be torch.dtype, not {type(kind).__name__}"
    )


class _Limits:
    _SHOWN: tuple[str, ...]
    dtype: str

    def __repr__(self) -> str:
        numbers = "".join(f"{name}={getattr(self, name):g}, " for name in self._SHOWN)
        return f"{type(self).__name__}({numbers}dtype={self.dtype})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype


class finfo(_Limits):
    """The limits of a floating-point dtype, or of each part of a complex one."""

    __module__ = "torch"
    _SHOWN = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: Any = None) -> None:
        name = _name_of("finfo", type or _default_dtype())
        if name in _float8.LIMITS:
            self.dtype, self.bits, self.resolution = name, 8, 1.0
            self.max, self.tiny, self.eps = _float8.LIMITS[name]
            self.min, self.smallest_normal = -self.max, self.tiny
            return
        self.dtype = DTYPES[name].to_real()._name
        if self.dtype not in _FLOAT_FORMATS:
            raise TypeError(
                "torch.finfo() requires a floating point input type. Use torch.iinfo to handle 'torch.finfo'"
            )
        exponent, fraction = _FLOAT_FORMATS[self.dtype]
        bias = 2 ** (exponent - 1) - 1
        self.bits = 1 + exponent + fraction
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**bias
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - bias)
        whole_digits = len(str(2**fraction)) - 1
        self.resolution = float(f"1e-{whole_digits}")


class iinfo(_Limits):
    """The limits of an integer dtype."""

    __module__ = "torch"
    _SHOWN = ("min", "max")

    def __init__(self, type: Any) -> None:
        self.dtype = _name_of("iinfo", type)
        if self.dtype == "bool":
            raise TypeError("torch.bool is not supported by torch.iinfo")
        if "int" not in self.dtype:
            raise TypeError(
                "torch.iinfo() requires an integer input type. Use torch.finfo to handle 'torch.iinfo'"
            )
        self.bits = 8 * DTYPES[self.dtype].itemsize
        self.min = -(2 ** (self.bits - 1)) if DTYPES[self.dtype].is_signed else 0
        self.max = self.min + 2**self.bits - 1
