"""How tensors print."""

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._core.forwarding import find, runtime

if TYPE_CHECKING:
    from ._tensor import Tensor

__all__ = ["set_printoptions"]

_default_dtype: Any = find("torch", "get_default_dtype")
_cat: Any = find("torch", "cat")


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print. Those of more than `threshold` elements show `edgeitems` at each end."""
    global _options
    given: dict[str, Any] = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    _options = dataclasses.replace(_PROFILES.get(profile or "", _options), **changes, sci_mode=sci_mode)


class _Column:
    """The one notation and width in which a set of real numbers is written."""

    def __init__(self, values: list[Any], floating: bool) -> None:
        self._floating = floating
        # Zeros, infinities and NaN have no say in the notation or the width.
        deciding = [value for value in values if value and math.isfinite(value)] if floating else values
        self._whole = floating and all(value.is_integer() for value in deciding)
        self._scientific = False
        if floating and deciding:
            least, most = min(map(abs, deciding)), max(map(abs, deciding))
            wide_range = most / least > 1000 or most > 1e8 or least < 1e-4
            self._scientific = wide_range if _options.sci_mode is None else _options.sci_mode
        self.width = max((len(self.write(value)) for value in deciding), default=1)

    def write(self, value: Any) -> str:
        if not self._floating:
            return str(value)
        if self._scientific:
            return f"{value:.{_options.precision}e}"
        if self._whole:
            return f"{value:.0f}{'.' if math.isfinite(value) else ''}"
        return f"{value:.{_options.precision}f}"


def _leaves(nested: Any) -> Iterator[Any]:
    if type(nested) is list:
        for item in nested:
            yield from _leaves(item)
    else:
        yield nested


class _Grid:
    """Lays out the values of a tensor. Of a large one it reads only those that it shows."""

    def __init__(self, tensor: "Tensor") -> None:
        edge = _options.edgeitems
        summarised = tensor.numel() > _options.threshold
        self._cut = [summarised and size > 2 * edge for size in tensor.shape]
        shown = tensor.detach()
        for dim, size in enumerate(tensor.shape):
            if self._cut[dim]:
                shown = _cat([shown.narrow(dim, 0, edge), shown.narrow(dim, size - edge, edge)], dim)
        self._values = shown.tolist()
        values = list(_leaves(self._values))
        if tensor.dtype.is_complex:
            parts = [value.real for value in values], [value.imag for value in values]
            self._columns = [_Column(part, floating=True) for part in parts]
        else:
            self._columns = [_Column(values, tensor.dtype.is_floating_point)]

    def text(self, indent: int) -> str:
        return self._block(self._values, 0, indent) if self._cut else self._cell(self._values)

    def _cell(self, value: Any) -> str:
        first, *imaginary = self._columns
        if not imaginary:
            return first.write(value).rjust(first.width)
        tail = imaginary[0].write(value.imag)
        return f"{first.write(value.real).rjust(first.width)}{'' if tail[0] == '-' else '+'}{tail}j"

    def _block(self, items: list[Any], dim: int, indent: int) -> str:
        below = len(self._cut) - dim - 1
        pieces = [self._block(item, dim + 1, indent + 1) if below else self._cell(item) for item in items]
        if self._cut[dim]:
            pieces.insert(_options.edgeitems, "..." if below or not pieces else " ...")
        if not below:
            cell_width = sum(column.width + 1 for column in self._columns) + 1
            count = max((_options.linewidth - indent) // cell_width, 1)
            pieces = [", ".join(pieces[start : start + count]) for start in range(0, len(pieces), count)]
        separator = "," + "\n" * max(below, 1) + " " * (indent + 1)
        return f"[{separator.join(pieces)}]"


def _suffixes(tensor: "Tensor") -> Iterator[str]:
    default, empty = _default_dtype(), tensor.numel() == 0 or tensor.is_meta
    if tensor.is_meta:
        yield f"device='{tensor.device}'"
    if tensor.is_meta or (tensor.ndim != 1 if empty else not _options.edgeitems):
        yield f"size={tuple(tensor.shape)}"
    default_complex = "complex128" if default.itemsize == 8 else "complex64"
    evident = [default._name] if empty else [default._name, default_complex, "int64", "bool"]
    if tensor.dtype._name not in evident:
        yield f"dtype={tensor.dtype}"
    if name := runtime.grad_fn_name(tensor):
        yield f"grad_fn=<{name}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def show(tensor: "Tensor", name: str = "tensor") -> str:
    """The tensor as PyTorch prints it, as a call to `name`."""
    indent = len(name) + 1
    values = "..." if tensor.is_meta else _Grid(tensor).text(indent) if tensor.numel() else "[]"
    text = f"{name}({values}"
    column = len(text) - text.rfind("\n") + 1
    for suffix in _suffixes(tensor):
        if column + len(suffix) + 2 > _options.linewidth:
            text += f",\n{' ' * indent}{suffix}"
            column = indent + len(suffix)
        else:
            text += f", {suffix}"
            column += len(suffix) + 2
    return text + ")"
