"""The tensors in a file, each read in pieces when it is asked for."""

import io
import math
import os
from typing import Any, BinaryIO, Self

import torch
from torch._core.forwarding import runtime
from torch._pieces import SMALLEST_PIECE, fill_tensor

from ._format import DTYPES, SafetensorError, read_header

_TORCH, _NUMPY = ("pt", "torch", "pytorch"), ("np", "numpy")


class _SharedFile(io.BufferedReader):
    """It closes with its last user, since a slice may outlive its `with` statement."""

    def __del__(self) -> None:
        self.close()


class Slice:
    """A tensor in a file. Indexing reads only the rows that the first index spans."""

    def __init__(self, file: BinaryIO, name: str, entry: dict[str, Any], start: int, as_array: bool) -> None:
        self._file, self._name, self._entry, self._start, self._as_array = file, name, entry, start, as_array

    def get_shape(self) -> list[int]:
        return list(self._entry["shape"])

    def get_dtype(self) -> str:
        return self._entry["dtype"]

    def _read(self, shape: list[int], first_row: int) -> torch.Tensor:
        tensor = runtime.blank(shape, DTYPES[self.get_dtype()])
        if tensor.is_floating_point() and not self._as_array:
            runtime.house_on_gpu(tensor)
        self._file.seek(self._start + first_row * math.prod(shape[1:]) * tensor.dtype.itemsize)
        try:
            fill_tensor(tensor, self._file.read)
        except EOFError:
            raise SafetensorError(
                f"The file was cut short while it was open, and lacks {self._name}"
            ) from None
        return tensor

    def __getitem__(self, index: Any) -> Any:
        shape, (first, *rest) = self.get_shape(), index if isinstance(index, tuple) and index else (index,)
        if shape and type(first) is int and -shape[0] <= first < shape[0]:
            part = self._read([1, *shape[1:]], first % shape[0])[0, *rest]
        elif shape and isinstance(first, slice) and (rows := range(shape[0])[first]).step > 0:
            spanned = rows[-1] + 1 - rows.start if rows else 0
            part = self._read([spanned, *shape[1:]], rows.start)[:: rows.step, *rest]
        elif index is ...:
            part = self._read(shape, 0)
        else:
            part = self._read(shape, 0)[index]
        return part.numpy() if self._as_array else part


class Reader:
    def __init__(self, file: BinaryIO, as_arrays: bool = False) -> None:
        self._entries, self._metadata, self._body_start = read_header(file)
        self._file: BinaryIO | None = file
        self._as_arrays = as_arrays

    def keys(self) -> list[str]:
        return sorted(self._entries)

    def offset_keys(self) -> list[str]:
        return sorted(self._entries, key=lambda name: self._entries[name]["data_offsets"])

    def metadata(self) -> dict[str, str] | None:
        return self._metadata

    def get_slice(self, name: str) -> Slice:
        if name not in self._entries:
            raise SafetensorError(f"File does not contain tensor {name}")
        if self._file is None:
            raise SafetensorError("File is closed")
        entry = self._entries[name]
        return Slice(self._file, name, entry, self._body_start + entry["data_offsets"][0], self._as_arrays)

    def get_tensor(self, name: str) -> Any:
        return self.get_slice(name)[...]

    def get_tensors(self) -> dict[str, Any]:
        return {name: self.get_tensor(name) for name in self.offset_keys()}


class safe_open(Reader):
    """Opens a file, in a `with` statement or not. Either `backend` reads it in pieces, and maps nothing."""

    def __init__(
        self, filename: str | os.PathLike[str], framework: str, device: Any = "cpu", *, backend: str = "mmap"
    ) -> None:
        if framework not in (*_TORCH, *_NUMPY):
            raise SafetensorError(f"framework {framework} is not supported here: use 'pt' or 'np'")
        if backend not in ("mmap", "pread"):
            raise SafetensorError(f'backend "{backend}" is invalid (expected one of: "mmap", "pread")')
        # Every tensor is on the one device, and this raises for any other.
        if torch.empty(0, device=device).device.type == "meta":
            raise SafetensorError("device meta is invalid")
        super().__init__(_SharedFile(io.FileIO(filename), SMALLEST_PIECE), framework in _NUMPY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file = None
