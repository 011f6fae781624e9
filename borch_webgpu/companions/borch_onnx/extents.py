"""Numbers that depend on a dynamic axis, as `x.size(0)` and all arithmetic on it do."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import torch

from .axes import Probe
from .graph import Graph, Value
from .probes import Each, Probes

_OPS = {"add": "Add", "sub": "Sub", "mul": "Mul", "truediv": "Div", "pow": "Pow"}


class Extent:
    """Its arithmetic goes into the graph. It is no subclass of `int`, which Python would read without asking."""

    def __init__(self, graph: Graph, probes: Probes, numbers: Each[Any], value: Value) -> None:
        self._graph, self._probes, self.numbers, self._value = graph, probes, numbers, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance(size, int)` true."""
        return type(self.numbers[self._probes.leader])

    def as_value(self, dtype: torch.dtype) -> Value:
        own = torch.float64 if isinstance(self, float) else torch.int64
        return self._value if dtype is own else self._graph.add("Cast", self._value, to=dtype)[0]

    def _node(self, op: str, *inputs: Value, **attributes: Any) -> Value:
        return self._graph.add(op, *inputs, **attributes)[0]

    def _derive(self, compute: Callable[[Probe], Any], value: Value) -> "Extent":
        return Extent(self._graph, self._probes, self._probes.each(compute), value)

    def _calculate(self, name: str, left: Any, right: Any) -> Any:
        if not all(isinstance(one, (int, float)) or _is_numpy_number(one) for one in (left, right)):
            return NotImplemented
        operands = [one.item() if _is_numpy_number(one) else one for one in (left, right)]

        def compute(probe: Probe) -> Any:
            return getattr(operator, name)(*(number_at(probe, one) for one in operands))

        is_whole = isinstance(compute(self._probes.leader), int)
        dtype = torch.int64 if is_whole and name != "pow" else torch.float64
        a, b = (
            one.as_value(dtype) if type(one) is Extent else self._graph.literal(one, dtype)
            for one in operands
        )
        if name in _OPS:
            value = self._node(_OPS[name], a, b)
            if is_whole and name == "pow":
                value = self._node("Cast", self._node("Round", value), to=torch.int64)
        elif is_whole:
            rest = self._node("Mod", a, b)
            value = rest if name == "mod" else self._node("Div", self._node("Sub", a, rest), b)
        else:
            floor = self._node("Floor", self._node("Div", a, b))
            value = self._node("Sub", a, self._node("Mul", floor, b)) if name == "mod" else floor
        return self._derive(compute, value)

    def _compare(self, name: str, other: Any) -> Any:
        if not isinstance(other, (int, float)) and not _is_numpy_number(other):
            return NotImplemented
        gaps = self._probes.each(lambda probe: self.numbers[probe] - number_at(probe, other))
        self._probes.seek_zero(gaps)
        answers = {probe: bool(getattr(operator, name)(gap, 0)) for probe, gap in gaps.items()}
        return self._probes.settle("a comparison of a dynamic size", answers)

    def _rounded(self, op: str, function: Callable[[Any], int]) -> "Extent":
        if isinstance(self, int):
            return self
        value = self._node("Cast", self._node(op, self._value), to=torch.int64)
        return self._derive(lambda probe: function(self.numbers[probe]), value)

    def plain(self, how: str) -> Any:
        return self._probes.settle(f"a dynamic size that {how}", self.numbers)

    def probe_around(self, number: int) -> None:
        self._probes.seek_zero({probe: own - number for probe, own in self.numbers.items()})

    def __neg__(self) -> Any:
        return self._calculate("mul", self, -1)

    def __pos__(self) -> "Extent":
        return self

    def __abs__(self) -> "Extent":
        return self._derive(lambda probe: abs(self.numbers[probe]), self._node("Abs", self._value))

    def __divmod__(self, other: Any) -> Any:
        return self._calculate("floordiv", self, other), self._calculate("mod", self, other)

    def __floor__(self) -> "Extent":
        return self._rounded("Floor", math.floor)

    def __ceil__(self) -> "Extent":
        return self._rounded("Ceil", math.ceil)

    def __round__(self, digits: int | None = None) -> Any:
        return self._rounded("Round", round) if digits is None else round(float(self), digits)

    def __bool__(self) -> bool:
        return self._compare("ne", 0)

    def __index__(self) -> int:
        return operator.index(self.plain("Python needs as a plain integer, as `range` does"))

    def __int__(self) -> int:
        if sys._getframe(1).f_code is torch.Size.__repr__.__code__:
            return int(format(self))
        return int(self.plain("`int()` makes a constant (`//` and `math.floor` keep it dynamic)"))

    def __float__(self) -> float:
        return float(self.plain("`float()` or `math` makes a constant (`size ** 0.5` keeps it dynamic)"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        return numpy.array(self.plain("NumPy makes a constant"), dtype)

    def __hash__(self) -> int:
        return hash(self.plain("is used as a key"))

    def __format__(self, spec: str) -> str:
        # It is most likely only printed.
        number = self._probes.settle(
            "a dynamic size that is made into text", self.numbers, is_likely_cause=False
        )
        return format(number, spec)

    def __repr__(self) -> str:
        return format(self)

    def __deepcopy__(self, memo: Any) -> "Extent":
        return self


def _is_numpy_number(value: Any) -> bool:
    return type(value).__module__ == "numpy" and value.ndim == 0


def number_at(probe: Probe, number: Any) -> Any:
    return number.numbers[probe] if type(number) is Extent else number


def is_dynamic(*sizes: Any) -> bool:
    return any(type(size) is Extent for size in sizes)


for _name in (*_OPS, "floordiv", "mod"):
    setattr(Extent, f"__{_name}__", lambda self, other, name=_name: self._calculate(name, self, other))
    setattr(Extent, f"__r{_name}__", lambda self, other, name=_name: self._calculate(name, other, self))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Extent, f"__{_name}__", lambda self, other, name=_name: self._compare(name, other))
