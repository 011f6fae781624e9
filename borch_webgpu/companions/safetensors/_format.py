"""The layout of a file: reading its header, and writing it."""

import io
import json
import math
from typing import Any, BinaryIO, NamedTuple

import torch
from torch._pieces import Gatherer, piece_bytes, write_tensor

# Widest first, which is the order in a file and keeps every tensor aligned.
DTYPES = {
    "U64": torch.uint64,
    "I64": torch.int64,
    "F64": torch.float64,
    "C64": torch.complex64,
    "F32": torch.float32,
    "U32": torch.uint32,
    "I32": torch.int32,
    "BF16": torch.bfloat16,
    "F16": torch.float16,
    "U16": torch.uint16,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}
_CODES = {dtype: code for code, dtype in DTYPES.items()}
_LENGTH_BYTES = 8
_METADATA = "__metadata__"


class SafetensorError(Exception):
    """The bytes are not a whole safetensors file."""


def _bad_header(cause: str) -> SafetensorError:
    return SafetensorError(f"Error while deserializing header: {cause}")


def _is_counts(values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is int and value >= 0 for value in values)


def _span(name: str, entry: Any) -> tuple[int, int]:
    fields = entry if isinstance(entry, dict) else {}
    code, shape, offsets = str(fields.get("dtype")), fields.get("shape", ()), fields.get("data_offsets", ())
    if not (_is_counts(shape) and _is_counts(offsets) and len(offsets) == 2):
        raise _bad_header(f"the entry of {name!r} is malformed")
    if code not in DTYPES:
        raise _bad_header(f"{name!r} has the dtype {code}, and only {', '.join(DTYPES)} are supported")
    if offsets[1] - offsets[0] != math.prod(shape) * DTYPES[code].itemsize:
        raise _bad_header(f"the bytes of {name!r} do not match its shape and dtype")
    return offsets[0], offsets[1]


class Header(NamedTuple):
    entries: dict[str, dict[str, Any]]
    metadata: dict[str, str] | None
    body_start: int


def read_header(file: BinaryIO) -> Header:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    length = file.read(_LENGTH_BYTES)
    if length.startswith(b"PK\x03\x04"):
        raise _bad_header("this is a zip file. If torch.save wrote it, read it with torch.load")
    body_start = _LENGTH_BYTES + int.from_bytes(length, "little")
    if body_start > size:
        raise _bad_header("the file is cut short, or is not a safetensors file")
    try:
        entries = dict(json.loads(file.read(body_start - _LENGTH_BYTES)).items())
    except (ValueError, AttributeError):
        raise _bad_header("it is not a JSON object, so this is not a safetensors file") from None
    metadata, covered = entries.pop(_METADATA, None), 0
    for start, end in sorted(_span(*item) for item in entries.items()):
        if start != covered:
            raise _bad_header("the tensors overlap or leave gaps")
        covered = end
    if covered != (body := size - body_start):
        raise _bad_header(f"the tensors take {covered:,} bytes, but the file has {body:,}")
    return Header(entries, metadata, body_start)


def write(tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None, file: BinaryIO) -> None:
    if not isinstance(tensors, dict):
        raise ValueError(f"Expected a dict of [str, torch.Tensor] but received {type(tensors)}")
    for name, tensor in tensors.items():
        if not isinstance(tensor, torch.Tensor):
            raise ValueError(f"Key `{name}` is invalid, expected torch.Tensor but received {type(tensor)}")
        if tensor.is_sparse:
            raise ValueError(f"You are trying to save a sparse tensor: `{name}`. Call `to_dense()` first.")
    if not all(isinstance(text, str) for pair in (metadata or {}).items() for text in pair):
        raise TypeError("The keys and values of `metadata` must be strings")
    if unknown := {tensor.dtype for tensor in tensors.values()} - _CODES.keys():
        raise ValueError(f"safetensors cannot hold {unknown.pop()}")
    header: dict[str, Any] = {} if metadata is None else {_METADATA: metadata}
    names = sorted(tensors, key=lambda name: (list(_CODES).index(tensors[name].dtype), name))
    start = 0
    for name in names:
        tensor = tensors[name]
        end = start + tensor.numel() * tensor.dtype.itemsize
        header[name] = {
            "dtype": _CODES[tensor.dtype],
            "shape": list(tensor.shape),
            "data_offsets": [start, end],
        }
        start = end
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    piece = piece_bytes(start)
    output = Gatherer(file, piece)
    output.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    for name in names:
        write_tensor(tensors[name], output.write, piece)
    output.drain()
