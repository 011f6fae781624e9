"""Reads a checkpoint, in the zip format or the one before it."""

import _compat_pickle
import functools
import io
import pickle
import zipfile
from collections.abc import Callable
from typing import Any

import torch

from .._core.forwarding import runtime
from .._core.types import CONSTANTS
from .._pieces import SMALLEST_PIECE, fill_tensor
from ..nn import functional
from ..storage import STORAGE_TYPES, TypedStorage

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_HARMLESS = {
    *(f"torch.{name}" for name in (*CONSTANTS, *STORAGE_TYPES, "Size", "Tensor", "device")),
    *(
        f"torch._utils._rebuild_{name}"
        for name in ("tensor", "tensor_v2", "parameter", "parameter_with_state")
    ),
    *(f"builtins.{name}" for name in ("set", "bytearray", "complex")),
    "torch._tensor._rebuild_from_type_v2",
    "torch.nn.parameter.Parameter",
    "collections.OrderedDict",
    "collections.Counter",
    "_codecs.encode",
}
_OTHER_FORMATS = {
    b"version https://git-lfs": "a Git LFS pointer, which stands in for a file that was not downloaded",
    b"<": "an HTML or XML page, as a failed download leaves behind",
    b"\x89HDF": "an HDF5 file, such as Keras writes",
    b"\x93NUMPY": "a NumPy array: read it with numpy.load",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
}


def _full_name(entry: Any) -> tuple[str, Any]:
    return entry[::-1] if isinstance(entry, tuple) else (f"{entry.__module__}.{entry.__qualname__}", entry)


@functools.cache
def _unpickler_class(base: Any) -> Any:
    class Unpickler(base):
        allowed: dict[str, Any] | None
        """What may be named besides the harmless; None for anything."""
        storage_for: Callable[..., TypedStorage]

        def persistent_load(self, saved_id: tuple[Any, ...]) -> TypedStorage:
            _, kind, key, _, count, *_ = saved_id
            return self.storage_for(key, kind.dtype, count)

        def find_class(self, module: str, name: str) -> Any:
            module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
            module = _compat_pickle.IMPORT_MAPPING.get(module, module)
            path = f"{module}.{name}"
            if self.allowed is not None and path not in _HARMLESS:
                if path in self.allowed:
                    return self.allowed[path]
                raise pickle.UnpicklingError(
                    f"Weights only load failed. The file names {path}, which is not an allowed global by "
                    "default, because loading it could run code from the file. If you trust the file, pass "
                    f"weights_only=False, or call torch.serialization.add_safe_globals([{name}]) first."
                )
            # PyTorch's built-in functions pickle under the names of its C++ modules.
            if module == "torch._C._nn":
                return getattr(functional, name)
            if name == "_VariableFunctionsClass":
                return torch
            return super().find_class(module, name)

    return Unpickler


def _read_zip(archive: zipfile.ZipFile, unpickle: Callable[..., Any]) -> Any:
    records = {name.partition("/")[2]: name for name in archive.namelist()}
    if "constants.pkl" in records:
        raise RuntimeError(
            "This file is a TorchScript program, which cannot run here. Save the model's state_dict instead."
        )
    if "data.pkl" not in records:
        raise RuntimeError("This file is a zip archive, but not a checkpoint: it has no data.pkl.")
    if "byteorder" in records and archive.read(records["byteorder"]) != b"little":
        raise RuntimeError("This checkpoint was written on a big-endian machine, and cannot be read here.")

    @functools.cache
    def storage_for(key: str, dtype: Any, count: int) -> TypedStorage:
        if f"data/{key}" not in records:
            raise zipfile.BadZipFile(f"it has no record data/{key}")
        record = archive.getinfo(records[f"data/{key}"])
        if record.file_size != count * dtype.itemsize:
            raise zipfile.BadZipFile("a tensor's data has the wrong length")
        elements = runtime.blank((count,), dtype)
        with archive.open(record) as member:
            try:
                fill_tensor(elements, member.read)
            except EOFError:
                raise zipfile.BadZipFile(f"the record data/{key} ends early") from None
        return TypedStorage(elements)

    return unpickle(io.BytesIO(archive.read(records["data.pkl"])), storage_for)


def _read_legacy(file: Any, unpickle: Callable[..., Any]) -> Any:
    """The bytes come after the object, so the storages are made empty and filled at the end."""
    storages = dict[str, TypedStorage]()

    def storage_for(key: str, dtype: Any, count: int) -> TypedStorage:
        if key not in storages:
            storages[key] = TypedStorage(runtime.blank((count,), dtype))
        return storages[key]

    try:
        _, _, _, obj, keys = (unpickle(file, storage_for) for _ in range(5))
        for key in keys:
            file.seek(8, io.SEEK_CUR)
            fill_tensor(storages[key]._elements, file.read)
    except EOFError:
        raise RuntimeError("The checkpoint is cut short. Download or save it again.") from None
    return obj


def _explain(data: bytes) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if data.lstrip().startswith(start):
            return f"it is {kind}"
    if data[8:10] == b'{"':
        return "it is in the safetensors format"
    return (
        "it is a plain pickle: read it with pickle.load"
        if data[0] == 0x80
        else f"it starts with {data[:16]!r}"
    )


def _can_seek(file: Any) -> bool:
    return all(hasattr(file, name) for name in ("seekable", "seek", "tell", "readline")) and file.seekable()


def read(file: Any, safe_globals: list[Any] | None, pickle_module: Any, options: dict[str, Any]) -> Any:
    """With `safe_globals` None, the file may name any class or function."""
    if not _can_seek(file):
        import shutil
        import tempfile

        # A zip file's index is at its end. A temporary file lies outside Python's heap, and is given back.
        with tempfile.TemporaryFile(buffering=SMALLEST_PIECE) as copy:
            shutil.copyfileobj(file, copy, SMALLEST_PIECE)
            copy.seek(0)
            return read(copy, safe_globals, pickle_module, options)

    def unpickle(file: Any, storage_for: Callable[..., TypedStorage]) -> Any:
        unpickler = _unpickler_class((pickle_module or pickle).Unpickler)(
            file, **{"encoding": "utf-8", **options}
        )
        unpickler.allowed = None if safe_globals is None else dict(map(_full_name, safe_globals))
        unpickler.storage_for = storage_for
        return unpickler.load()

    start = file.tell()
    data = file.read(64)
    file.seek(start)
    if not data:
        raise EOFError("Ran out of input: the file is empty, or is already at its end (try seek(0)).")
    if _LEGACY_MAGIC.to_bytes(10, "little") in data[:32]:
        return _read_legacy(file, unpickle)
    if not data.startswith(b"PK"):
        raise pickle.UnpicklingError(f"This file was not written by torch.save: {_explain(data)}.")
    try:
        with zipfile.ZipFile(file) as archive:
            obj = _read_zip(archive, unpickle)
    except zipfile.BadZipFile as error:
        raise RuntimeError(
            f"PytorchStreamReader failed reading zip archive: the file is cut short or damaged ({error}). "
            "Download or save it again."
        ) from None
    file.seek(0, io.SEEK_END)
    return obj
