"""Gives `Tensor` the Python operators that the op declarations name."""

import json
import sys
from collections.abc import Callable
from typing import Any

from . import bridge, calls
from .calls import invoke
from .forwarding import op_number, snake_case
from .handles import Handle
from .overriding import open_modes, overridable, plain_classes

COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
UNARY = {"neg", "pos", "abs"}
COMMUTATIVE = {"add", "mul"}
Operator = Callable[[Any, Any], Any]


def _is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def _is_operand(value: Any) -> bool:
    if isinstance(value, (Handle, int, float, complex)) or hasattr(type(value), "__torch_function__"):
        return True
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, (numpy.number, numpy.bool_))


def _binary(op: int, name: str, takes_arrays: bool) -> Operator:
    """Where an array is declined, Python asks NumPy next, which answers or refuses as it does for PyTorch."""

    def operate(self: Any, other: Any) -> Any:
        operand = self._of_array(other) if takes_arrays and _is_array(other) else other
        return invoke(op, (self, operand), None, _method(name)) if _is_operand(operand) else NotImplemented

    bridge.shorten(operate, op, "operator")
    return operate


def _method(name: str) -> Any:
    """What `__torch_function__` is told was called."""
    return getattr(calls.tensor_class, name)


def _reflected(op: int, operator: str) -> Operator:
    def operate(self: Any, other: Any) -> Any:
        if operator == "truediv" and (_is_operand(other) or _is_array(other)):
            return self.reciprocal() * other
        if not isinstance(self, Handle):
            raise TypeError(f"'__r{operator}__' of Tensor doesn't apply to a '{type(self).__name__}' object")
        if not _is_operand(other):
            return NotImplemented
        if operator in COMMUTATIVE and (open_modes or type(self) not in plain_classes):
            return _method(operator)(self, other)
        return invoke(op, (other, self))

    operate.__name__ = f"__r{operator}__"
    method: Operator = operate if operator in COMMUTATIVE else overridable(operate)
    if operator != "truediv":
        bridge.shorten(method, op, "reflected")
    return method


def _unary(op: int, name: str) -> Callable[[Any], Any]:
    def operate(self: Any) -> Any:
        return invoke(op, (self,), None, _method(name))

    bridge.shorten(operate, op, "unary")
    return operate


def install_operators(tensor_class: type) -> None:
    for spelling, operator in json.loads(bridge.list_surface("Tensor")).items():
        name = snake_case(spelling)
        in_place = name.endswith("_")
        if operator is None or f"__{operator}__" in vars(tensor_class):
            continue
        if in_place and operator[1:] in COMPARISONS | UNARY:
            continue
        op = op_number("Tensor", name)
        method = _unary(op, name) if operator in UNARY else _binary(op, name, operator == "eq")
        setattr(tensor_class, f"__{operator}__", method)
        if not in_place and operator not in COMPARISONS | UNARY:
            setattr(tensor_class, f"__r{operator}__", _reflected(op, operator))
