"""The file: a `ModelProto` of onnx.proto, in protobuf's wire format."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch._pieces import Gatherer, piece_bytes, write_tensor

from .errors import refusal
from .graph import Graph, Node, Value

Message = list[bytes | torch.Tensor]
"""A tensor stands for its bytes, which are read only as they are written."""

_TYPE_NAMES = (
    "- float32 uint8 int8 uint16 int16 int32 int64 - bool float16 float64 uint32 uint64".split()  # noqa: SIM905
)
ELEMENT_TYPES = {getattr(torch, name): number for number, name in enumerate(_TYPE_NAMES) if name != "-"}
# The version of the format that came with each opset, so that a runtime of that time opens the file.
IR_VERSIONS = dict(zip(range(11, 24), (6, 7, 7, 7, 8, 8, 8, 8, 9, 9, 10, 10, 11), strict=True))
_MOST_BYTES = 2**31 - 1
_VARINT, _SIZED, _FIXED32 = 0, 2, 5


@dataclass
class Port:
    """An input or an output. A dynamic axis is in `shape` as its name."""

    value: Value
    name: str
    dtype: torch.dtype
    shape: list[int | str]


def _varint(number: int) -> bytes:
    number %= 2**64
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def _length(message: Message) -> int:
    return sum(len(part) if isinstance(part, bytes) else part.nbytes for part in message)


def _message(*fields: tuple[int, Any]) -> Message:
    """Each field is its number and an integer, a float, a text or a message."""
    parts: Message = []
    for number, value in fields:
        if isinstance(value, int):
            parts.append(_varint(number << 3 | _VARINT) + _varint(value))
        elif isinstance(value, float):
            parts.append(_varint(number << 3 | _FIXED32) + struct.pack("<f", value))
        else:
            content: Message = [value.encode()] if isinstance(value, str) else value
            parts += [_varint(number << 3 | _SIZED) + _varint(_length(content)), *content]
    return parts


def _repeated(number: int, values: Iterable[Any]) -> list[tuple[int, Any]]:
    return [(number, value) for value in values]


def _tensor(name: str, data: Any) -> Message:
    return _message(*_repeated(1, data.shape), (2, ELEMENT_TYPES[data.dtype]), (8, name), (9, [data]))


def _attribute(name: str, value: Any) -> Message:
    if isinstance(value, torch.dtype):
        value = ELEMENT_TYPES[value]
    if isinstance(value, list):
        field, kind = (9, 8) if isinstance(value[0], str) else (8, 7)
        return _message((1, name), *_repeated(field, value), (20, kind))
    field, kind = (2, 1) if isinstance(value, float) else (3, 2) if isinstance(value, int) else (4, 3)
    return _message((1, name), (field, value), (20, kind))


def _port(port: Port) -> Message:
    dims = [_message((2 if isinstance(size, str) else 1, size)) for size in port.shape]
    tensor_type = _message((1, ELEMENT_TYPES[port.dtype]), (2, _message(*_repeated(1, dims))))
    return _message((1, port.name), (2, _message((1, tensor_type))))


class Model:
    """A finished graph. Its weights are the module's own tensors, as in PyTorch's program."""

    def __init__(
        self,
        graph: Graph,
        inputs: list[Port],
        outputs: list[Port],
        stores_weights: bool,
        lists_weights: bool,
    ) -> None:
        self.metadata_props: dict[str, str] = {}
        self._opset, self._outputs = graph.opset, outputs
        self._nodes, initialisers = graph.needed_for([port.value for port in outputs])
        self._names: dict[Value | None, str] = {port.value: port.name for port in (*inputs, *outputs)}
        self._taken = set(self._names.values())
        weights = [value for value in initialisers if value.name]
        for value in (*weights, *initialisers):
            self._name(value, value.name or "constant")
        for number, node in enumerate(self._nodes):
            for value in node.outputs:
                self._name(value, f"{node.op.lower()}_{number}")
        self._stored = [value for value in initialisers if stores_weights or not value.name]
        self._inputs = inputs + [
            Port(value, self._names[value], value.data.dtype, list(value.data.shape))
            for value in weights
            if value.data is not None and (lists_weights or not stores_weights)
        ]

    def _name(self, value: Value, wanted: str) -> None:
        if value not in self._names:
            name = wanted if wanted not in self._taken else f"{wanted}_{len(self._names)}"
            while name in self._taken:
                name += "_"
            self._names[value] = name
            self._taken.add(name)

    def _node(self, node: Node) -> Message:
        return _message(
            *_repeated(1, (self._names.get(value, "") for value in node.inputs)),
            *_repeated(2, (self._names[value] for value in node.outputs)),
            (3, self._names[node.outputs[0]]),
            (4, node.op),
            *_repeated(5, (_attribute(*item) for item in node.attributes.items())),
        )

    def _encode(self) -> Message:
        graph = _message(
            *_repeated(1, map(self._node, self._nodes)),
            (2, "main_graph"),
            *_repeated(5, (_tensor(self._names[value], value.data) for value in self._stored)),
            *_repeated(11, map(_port, self._inputs)),
            *_repeated(12, map(_port, self._outputs)),
        )
        for key, text in self.metadata_props.items():
            if not isinstance(key, str) or not isinstance(text, str):
                raise TypeError(f"metadata_props takes only strings, not {key!r}: {text!r}")
        return _message(
            (1, IR_VERSIONS[self._opset]),
            (2, "borch-notebook"),
            (7, graph),
            (8, _message((2, self._opset))),
            *_repeated(14, (_message((1, key), (2, text)) for key, text in self.metadata_props.items())),
        )

    def write(self, file: Any) -> None:
        message = self._encode()
        if (size := _length(message)) > _MOST_BYTES:
            raise refusal(
                f"a model of {size / 2**30:.2f} GiB",
                "an ONNX file holds less than 2 GiB, and weights are not written beside it here. "
                "Save the state_dict, and export it in desktop PyTorch.",
                line="",
            )
        piece = piece_bytes(size)
        gatherer = Gatherer(file, piece)
        for part in message:
            if isinstance(part, bytes):
                gatherer.write(part)
            else:
                write_tensor(part, gatherer.write, piece)
        gatherer.drain()

    def __str__(self) -> str:
        lines = [f"opset {self._opset}"]
        for role, ports in (("input", self._inputs), ("output", self._outputs)):
            lines += [f"{role} {port.name}: {port.dtype} {port.shape}" for port in ports]
        for node in self._nodes:
            given = [self._names.get(value, "None") for value in node.inputs]
            given += [f"{name}={value}" for name, value in node.attributes.items()]
            results = ", ".join(self._names[value] for value in node.outputs)
            lines.append(f"{results} = {node.op}({', '.join(given)})")
        return "\n".join(lines)
