"""The table of rules, and what they build with.

A rule has its op's parameters, and runs once the op has accepted its arguments. It returns values of the graph, or
tensors that it has computed with other ops. A size that it is given or reads may be an `Extent`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from ..errors import Unsupported
from ..extents import Extent, is_dynamic
from ..graph import Value
from ..traced import Traced, current

Function = TypeVar("Function", bound=Callable[..., Any])
RANDOM_FACTORIES = ("rand", "randn", "rand_like", "randn_like")


@dataclass
class Rule:
    function: Callable[..., Any]
    takes_out: bool
    """Whether its first parameter is `out`, the result, of which it may read the dtype and the rank."""
    stand_in: Callable[..., Any] | None
    """Gives the result's shape in place of the op."""


RULES: dict[str, Rule] = {}


def rule(names: str, stand_in: Callable[..., Any] | None = None) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        takes_out = function.__code__.co_varnames[:1] == ("out",)
        RULES.update(dict.fromkeys(names.split(), Rule(function, takes_out, stand_in)))
        return function

    return register


def rule_for(name: str) -> Rule | None:
    """An in-place op has its twin's rule, and one of `F` that of `torch`, unless it has its own."""
    twin = name if name.endswith("__") else name.removesuffix("_")
    return RULES.get(name) or RULES.get(twin) or RULES.get(twin.removeprefix("F."))


def opset() -> int:
    return current.get().graph.opset


def require(condition: Any, what: str) -> None:
    if not condition:
        raise Unsupported(f"{what} has no translation to ONNX here.")


def require_opset(least: int) -> None:
    if opset() < least:
        raise Unsupported(f"it needs opset_version={least} or later.")


def nodes(op: str, *inputs: Any, **attributes: Any) -> list[Value]:
    tracer = current.get()
    values = [tracer.value_of(one) if isinstance(one, torch.Tensor) else one for one in inputs]
    return tracer.graph.add(op, *values, **attributes)


def node(op: str, *inputs: Any, **attributes: Any) -> Value:
    """Each input is a value, a tensor or None."""
    return nodes(op, *inputs, **attributes)[0]


def traced(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Traced:
    """Puts a call in the graph though its result is a constant, which could be large."""
    return current.get().force(function, args, kwargs)


def typed(operand: Any, dtype: torch.dtype) -> Value:
    """A tensor or a number, as `dtype`."""
    if type(operand) is Extent:
        return operand.as_value(dtype)
    if isinstance(operand, torch.Tensor):
        return cast(current.get().value_of(operand), operand.dtype, dtype)
    return current.get().graph.literal(operand, dtype)


def cast(value: Value, source: torch.dtype, dtype: torch.dtype) -> Value:
    return value if source is dtype else node("Cast", value, to=dtype)


def widened(dtype: torch.dtype) -> torch.dtype:
    """The dtype to compute in. ONNX has no arithmetic on booleans, and runtimes have little on narrow integers."""
    return dtype if dtype.is_floating_point else torch.int64


def integers(sizes: Iterable[Any]) -> Value:
    """As a vector."""
    sizes = [size if type(size) is Extent else int(size) for size in sizes]
    if not is_dynamic(*sizes):
        return typed(sizes, torch.int64)
    parts = [
        along("Unsqueeze", typed(size, torch.int64), [0]) if is_dynamic(size) else integers([size])
        for size in sizes
    ]
    return node("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]


def along(op: str, input: Any, axes: Iterable[int], **attributes: Any) -> Value:
    """For the ops whose axes were an attribute, and became an input."""
    since = 13 if op in ("Squeeze", "Unsqueeze", "ReduceSum") else 18
    if opset() >= since:
        return node(op, input, integers(axes), **attributes)
    return node(op, input, axes=list(axes), **attributes)


def listed(given: Any, count: int = 1) -> list[Any]:
    """An argument that is one number or several, or an op's `*sizes`. A single one is repeated to `count`."""
    items = list(given) if isinstance(given, (tuple, list, range)) else [given]
    if len(items) == 1 and isinstance(items[0], (tuple, list, range)):
        items = list(items[0])
    return items * count if len(items) == 1 else items


def plain(given: Any, count: int = 1) -> list[int]:
    """As `listed`, for an attribute, which cannot be dynamic."""
    how = "ONNX takes only as an attribute, which is fixed"
    return [item.plain(how) if type(item) is Extent else int(item) for item in listed(given, count)]


def axis(dim: Any, rank: int) -> int:
    return int(dim) % max(rank, 1)
