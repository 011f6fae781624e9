"""An ONNX graph while it is built."""

from dataclasses import dataclass
from typing import Any

import torch
from torch._bytes import to_bytes
from torch._core.overriding import DisableTorchFunction

_RANDOM = ("RandomNormalLike", "RandomUniformLike")


@dataclass(eq=False)
class Value:
    """An input, a node's output, or with `data` an initialiser. One with no name is given one in the file."""

    name: str | None = None
    data: torch.Tensor | None = None


@dataclass
class Node:
    op: str
    inputs: tuple[Value | None, ...]
    attributes: dict[str, Any]
    outputs: list[Value]


class Graph:
    """Asking twice for the same node or literal gives the same values."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self._nodes: list[Node] = []
        self._known: dict[Any, list[Value]] = {}

    def add(self, op: str, *inputs: Value | None, outputs: int = 1, **attributes: Any) -> list[Value]:
        key = (op, inputs, repr(attributes))
        if key not in self._known or op in _RANDOM:
            self._known[key] = [Value() for _ in range(outputs)]
            self._nodes.append(Node(op, inputs, attributes, self._known[key]))
        return self._known[key]

    def literal(self, numbers: Any, dtype: torch.dtype) -> Value:
        key = (repr(numbers), dtype)
        if key not in self._known:
            with DisableTorchFunction():
                self._known[key] = [Value(data=torch.tensor(numbers, dtype=dtype, device="cpu"))]
        return self._known[key][0]

    def needed_for(self, outputs: list[Value]) -> tuple[list[Node], list[Value]]:
        """The nodes that `outputs` depend on, in the order of running, and their initialisers."""
        needed, nodes = set(outputs), []
        for node in reversed(self._nodes):
            if needed.intersection(node.outputs):
                nodes.append(node)
                needed.update(filter(None, node.inputs))
        nodes.reverse()
        used = dict.fromkeys(value for node in nodes for value in node.inputs)
        return nodes, [value for value in used if value is not None and value.data is not None]

    def fingerprint(self, outputs: list[Value]) -> list[Any]:
        """Equal for two traces of one model that compute `outputs` in the same way."""
        nodes, initialisers = self.needed_for(outputs)
        known: dict[Value | None, Any] = {
            value: value.name or (data.dtype, data.shape, hash(to_bytes(data)))
            for value in initialisers
            if (data := value.data) is not None
        }
        numbers: dict[Any, int] = {}
        for node in nodes:
            inputs = tuple(known.get(value, value and value.name) for value in node.inputs)
            number = numbers.setdefault((node.op, inputs, repr(node.attributes)), len(numbers))
            known.update((value, (number, place)) for place, value in enumerate(node.outputs))
        return [list(numbers), [known[value] for value in outputs]]
