"""The protocol buffers in an event file, as dictionaries. The protobuf library would be 2 MB more on every site."""

import struct
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

# Each field's number and kind. A kind that is a list repeats.
_FIELDS: dict[str, dict[str, tuple[int, Any]]] = {
    "Event": {
        "wall_time": (1, "double"),
        "step": (2, "int"),
        "file_version": (3, "text"),
        "summary": (5, "Summary"),
        "session_log": (7, "Status"),
    },
    "Status": {"status": (1, "int")},
    "Summary": {"value": (1, ["Value"])},
    "Value": {
        "tag": (1, "text"),
        "simple_value": (2, "float"),
        "image": (4, "Image"),
        "histo": (5, "Histogram"),
        "audio": (6, "Audio"),
        "tensor": (8, "Tensor"),
        "metadata": (9, "Metadata"),
    },
    "Metadata": {"plugin_data": (1, "PluginData")},
    "PluginData": {"plugin_name": (1, "text"), "content": (2, "bytes")},
    "Image": {"height": (1, "int"), "width": (2, "int"), "colorspace": (3, "int"), "encoded": (4, "bytes")},
    "Audio": {
        "sample_rate": (1, "float"),
        "num_channels": (2, "int"),
        "length_frames": (3, "int"),
        "encoded": (4, "bytes"),
        "content_type": (5, "text"),
    },
    "Histogram": {
        "min": (1, "double"),
        "max": (2, "double"),
        "num": (3, "double"),
        "sum": (4, "double"),
        "sum_squares": (5, "double"),
        "bucket_limit": (6, ["double"]),
        "bucket": (7, ["double"]),
    },
    "Tensor": {
        "dtype": (1, "int"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, ["float"]),
        "double_val": (6, ["double"]),
        "string_val": (8, ["bytes"]),
    },
    "Shape": {"dim": (2, ["Dim"])},
    "Dim": {"size": (1, "int")},
    # What the plugins keep in `PluginData.content`.
    "PrCurve": {"num_thresholds": (2, "int")},
    "HParams": {"experiment": (2, "Experiment"), "start": (3, "SessionStart"), "end": (4, "Status")},
    "Experiment": {"hparam_infos": (4, ["HParamInfo"]), "metric_infos": (5, ["MetricInfo"])},
    "HParamInfo": {"name": (1, "text"), "type": (4, "int"), "domain_discrete": (5, "Settings")},
    "MetricInfo": {"name": (1, "MetricName")},
    "MetricName": {"tag": (2, "text")},
    "SessionStart": {"hparams": (1, ["NamedSetting"])},
    "NamedSetting": {"key": (1, "text"), "value": (2, "Setting")},
    "Settings": {"values": (1, ["Setting"])},
    "Setting": {"number": (2, "double"), "string": (3, "text")},
    "Layout": {"category": (2, ["Category"])},
    "Category": {"title": (1, "text"), "chart": (2, ["Chart"])},
    "Chart": {"title": (1, "text"), "multiline": (2, "Multiline"), "margin": (3, "Margins")},
    "Multiline": {"tag": (1, ["text"])},
    "Margins": {"series": (1, ["Margin"])},
    "Margin": {"value": (1, "text"), "lower": (2, "text"), "upper": (3, "text")},
}
_NAMES = {kind: {number: name for name, (number, _) in fields.items()} for kind, fields in _FIELDS.items()}
_VARINT, _SIZED = 0, 2
# The wire type and the layout of each kind of real number.
_REALS = {"double": (1, struct.Struct("<d")), "float": (5, struct.Struct("<f"))}
_WIDTHS = {wire: layout.size for wire, layout in _REALS.values()}
FLOAT, DOUBLE, STRING = 1, 2, 7
"""Values of `Tensor.dtype`."""


def _varint(number: int) -> bytes:
    number %= 2**64
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])


def _field(number: int, kind: str, value: Any) -> bytes:
    if kind == "int":
        return _varint(number << 3 | _VARINT) + _varint(int(value))
    if kind in _REALS:
        wire, layout = _REALS[kind]
        try:
            return _varint(number << 3 | wire) + layout.pack(value)
        except OverflowError:
            return _field(number, kind, value * float("inf"))
    content = value if kind == "bytes" else str.encode(value) if kind == "text" else encode(kind, value)
    return _varint(number << 3 | _SIZED) + _varint(len(content)) + content


def encode(kind: str, message: Message) -> bytes:
    """A field that is None is left out."""
    parts = []
    for name, value in message.items():
        number, inner = _FIELDS[kind][name]
        if isinstance(inner, list):
            parts += [_field(number, inner[0], item) for item in value]
        elif value is not None:
            parts.append(_field(number, inner, value))
    return b"".join(parts)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def _raw_fields(data: bytes) -> Iterator[tuple[int, Any]]:
    at = 0
    while at < len(data):
        key, at = _read_varint(data, at)
        size, at = (_WIDTHS[key & 7], at) if key & 7 in _WIDTHS else _read_varint(data, at)
        if key & 7 == _VARINT:
            yield key >> 3, size - 2**64 if size >= 2**63 else size
        else:
            yield key >> 3, data[at : at + size]
            at += size


def _values(kind: str, raw: Any) -> list[Any]:
    if kind in _REALS:
        return [value for (value,) in _REALS[kind][1].iter_unpack(raw)]
    if kind == "text":
        return [raw.decode(errors="replace")]
    return [decode(kind, raw) if kind in _FIELDS else raw]


def decode(kind: str, data: bytes) -> Message:
    """Fields that the data lacks, or the table does, are absent."""
    message: Message = {}
    for number, raw in _raw_fields(data):
        if name := _NAMES[kind].get(number):
            inner = _FIELDS[kind][name][1]
            if isinstance(inner, list):
                message.setdefault(name, []).extend(_values(inner[0], raw))
            else:
                [message[name]] = _values(inner, raw)
    return message
