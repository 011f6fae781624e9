"""The elements behind a tensor, which its views share. Checkpoints hold these."""

import array
import io
from collections.abc import Iterator
from typing import Any, Self

from ._core.forwarding import runtime
from ._core.handles import Memory
from ._core.types import DTYPES
from ._core.types import dtype as DType
from ._tensor import Tensor


class _Storage:
    def __init__(self, tensor: Tensor) -> None:
        self._elements = runtime.whole_storage(tensor)

    @property
    def device(self) -> Any:
        return self._elements.device

    def cpu(self) -> Self:
        return self if self._elements.is_cpu else type(self)(self._elements.cpu())

    def data_ptr(self) -> int:
        return self._elements.data_ptr()

    def _identity(self) -> tuple[Any, ...]:
        """Equal for two objects that stand for the same elements."""
        if self._elements.is_meta:  # All of those have the address 0.
            return (object(),)
        return self.data_ptr(), self._elements.dtype, self.nbytes()

    def nbytes(self) -> int:
        return len(self._elements) * self._elements.dtype.itemsize

    def _bytes(self) -> "array.array[int]":
        raw = array.array("B", b"\0") * self.nbytes()
        runtime.to_memory(self._elements, Memory.of(raw))
        return raw

    def tolist(self) -> list[Any]:
        return self._bytes().tolist()

    def size(self) -> int:
        return self.nbytes()

    def __len__(self) -> int:
        return self.size()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())


class UntypedStorage(_Storage):
    """A storage as bytes, to inspect."""

    def __repr__(self) -> str:
        lines = "...\n" if self._elements.is_meta else "".join(f" {byte}\n" for byte in self)
        return f"{lines}[torch.storage.UntypedStorage(device={self.device}) of size {len(self)}]"


class TypedStorage(_Storage):
    """A storage as elements of one dtype."""

    @property
    def dtype(self) -> DType:
        return self._elements.dtype

    def untyped(self) -> UntypedStorage:
        return UntypedStorage(self._elements)

    def tolist(self) -> list[Any]:
        return self._elements.tolist()

    def size(self) -> int:
        return len(self._elements)

    def __getitem__(self, index: int) -> Any:
        return self._elements[index].item()

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._elements[index] = value

    def __repr__(self) -> str:
        lines = "...\n" if self._elements.is_meta else "".join(f" {value}\n" for value in self)
        return f"{lines}[torch.storage.TypedStorage(dtype={self.dtype}, device={self.device}) of size {len(self)}]"

    def __reduce__(self) -> tuple[Any, ...]:
        from .serialization import save

        file = io.BytesIO()
        save(self, file)
        return _load_from_bytes, (file.getvalue(),)


def _load_from_bytes(data: bytes) -> TypedStorage:
    """A plain pickle of a tensor holds its storage as a small checkpoint, and names this function."""
    from .serialization import load

    return load(io.BytesIO(data))


def is_storage(obj: object) -> bool:
    return isinstance(obj, _Storage)


STORAGE_TYPES = {
    f"{dtype._label}Storage": type(f"{dtype._label}Storage", (), {"dtype": dtype, "__module__": "torch"})
    for dtype in DTYPES.values()
    if not dtype._label.startswith("UInt")
}
"""`torch.FloatStorage` and its kin, by which checkpoints give a storage's dtype."""
