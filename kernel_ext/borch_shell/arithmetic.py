"""$(( )), on 64-bit integers."""

import operator
import re
from collections.abc import Callable
from typing import Any

from .process import Failure


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Failure("division by 0")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
}


def _number(text: str) -> int:
    if not re.fullmatch(r"[-+]?(0[0-7]*|[1-9]\d*)|", text := text.strip()):
        raise Failure(f"{text}: not an integer")
    return int(text or "0", 8 if text.lstrip("+-").startswith("0") else 10)


def evaluate(node: Any, variable: Callable[[str], str], expand: Callable[[Any], str]) -> int:
    def value(node: Any) -> int:
        match node:
            case {"left": left, "right": right}:
                return (OPERATORS[node["operator"]](value(left), value(right)) + 2**63) % 2**64 - 2**63
            case {"operand": operand}:
                return OPERATORS[node["operator"]](0, value(operand))
            case {"expression": inner}:
                return value(inner)
            case {"type": "ArithmeticWord"}:
                text = expand(node)
                name = text.removeprefix("$")
                return _number(variable(name) if name != text or name.isidentifier() else text)
        return 0

    return value(node)
