"""Gives `Tensor` the Python operators that the op declarations name."""

import json
import sys
from collections.abc import Callable
from typing import Any

from . import bridge
from .calls import conclude, invoke, wrap
from .forwarding import op_number, snake_case
from .handles import Handle

COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
UNARY = {"neg", "pos", "abs"}


def as_operand(tensor: Any, other: Any) -> Any:
    """`other` as an op takes it, or NotImplemented so that Python can ask the other side."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(other, numpy.ndarray):
        return tensor._of_array(other)
    is_number = isinstance(other, (int, float, complex)) or (
        numpy and isinstance(other, (numpy.number, numpy.bool_))
    )
    return other if is_number or isinstance(other, Handle) else NotImplemented


def _binary(op: int, in_place: bool) -> Callable[[Any, Any], Any]:
    call = bridge.call

    def operate(self: Any, other: Any) -> Any:
        # The three common cases skip the general encoder: they are most of what a small loop does.
        if isinstance(other, Handle):
            reply = call(op, "hh", self._handle, other._handle)
        elif type(other) is float:
            reply = call(op, "hf", self._handle, other)
        elif type(other) is int:
            reply = call(op, "hv", self._handle, other)
        elif in_place and getattr(other, "ndim", 0) > 0:
            # As in PyTorch, `t += array` rebinds `t` to the sum and writes nothing.
            return NotImplemented
        else:
            operand = as_operand(self, other)
            return NotImplemented if operand is NotImplemented else invoke(op, (self, operand))
        return wrap(reply) if type(reply) is int and reply > 0 else conclude(reply, (self, other))

    return operate


def _reflected(op: int) -> Callable[[Any, Any], Any]:
    def operate(self: Any, other: Any) -> Any:
        operand = as_operand(self, other)
        return NotImplemented if operand is NotImplemented else invoke(op, (operand, self))

    return operate


def _unary(op: int) -> Callable[[Any], Any]:
    return lambda self: invoke(op, (self,))


def install_operators(tensor_class: type) -> None:
    for name, operator in json.loads(bridge.list_surface("Tensor")).items():
        in_place = name.endswith("_")
        if operator is None or f"__{operator}__" in vars(tensor_class):
            continue
        if in_place and operator[1:] in COMPARISONS | UNARY:
            continue
        op = op_number("Tensor", snake_case(name))
        setattr(tensor_class, f"__{operator}__", _unary(op) if operator in UNARY else _binary(op, in_place))
        if not in_place and operator not in COMPARISONS | UNARY:
            setattr(tensor_class, f"__r{operator}__", _reflected(op))
