"""Reading and writing the format."""

import io
import json
import math
import os
from typing import Any, BinaryIO, Self

import torch
from torch._core.forwarding import runtime
from torch._pieces import SMALLEST_PIECE, Gatherer, fill_tensor, piece_bytes, write_tensor

# Widest first, which is the order in a file and keeps every tensor aligned.
_DTYPES = {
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
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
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
    if code not in _DTYPES:
        raise _bad_header(f"{name!r} has the dtype {code}, and only {', '.join(_DTYPES)} are supported")
    if offsets[1] - offsets[0] != math.prod(shape) * _DTYPES[code].itemsize:
        raise _bad_header(f"the bytes of {name!r} do not match its shape and dtype")
    return offsets[0], offsets[1]


class Reader:
    """The tensors in a file, each read when it is asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        length = file.read(_LENGTH_BYTES)
        if length.startswith(b"PK\x03\x04"):
            raise _bad_header("this is a zip file. If torch.save wrote it, read it with torch.load")
        self._body_start = _LENGTH_BYTES + int.from_bytes(length, "little")
        if self._body_start > size:
            raise _bad_header("the file is cut short, or is not a safetensors file")
        try:
            self._entries = dict(json.loads(file.read(self._body_start - _LENGTH_BYTES)).items())
        except (ValueError, AttributeError):
            raise _bad_header("it is not a JSON object, so this is not a safetensors file") from None
        self._metadata = self._entries.pop(_METADATA, None)
        covered = 0
        for start, end in sorted(_span(*item) for item in self._entries.items()):
            if start != covered:
                raise _bad_header("the tensors overlap or leave gaps")
            covered = end
        if covered != (body := size - self._body_start):
            raise _bad_header(f"the tensors take {covered:,} bytes, but the file has {body:,}")

    def keys(self) -> list[str]:
        return sorted(self._entries)

    def offset_keys(self) -> list[str]:
        return sorted(self._entries, key=lambda name: self._entries[name]["data_offsets"])

    def metadata(self) -> dict[str, str] | None:
        return self._metadata

    def get_tensor(self, name: str) -> torch.Tensor:
        if name not in self._entries:
            raise SafetensorError(f"File does not contain tensor {name}")
        if self._file.closed:
            raise SafetensorError("File is closed")
        entry = self._entries[name]
        tensor = runtime.blank(entry["shape"], _DTYPES[entry["dtype"]])
        self._file.seek(self._body_start + entry["data_offsets"][0])
        try:
            fill_tensor(tensor, self._file.read)
        except EOFError:
            raise SafetensorError(f"The file was cut short while it was open, and lacks {name}") from None
        return tensor

    def get_tensors(self) -> dict[str, torch.Tensor]:
        return {name: self.get_tensor(name) for name in self.offset_keys()}


class safe_open(Reader):
    """Opens a file, in a `with` statement or not."""

    def __init__(self, filename: str | os.PathLike[str], framework: str, device: Any = "cpu") -> None:
        if framework not in ("pt", "torch", "pytorch"):
            raise SafetensorError(f"framework {framework} is not supported here: use framework='pt'")
        # Every tensor is on the one device, and this raises for any other.
        torch.empty(0, device=device)
        super().__init__(open(filename, "rb", SMALLEST_PIECE))  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()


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
