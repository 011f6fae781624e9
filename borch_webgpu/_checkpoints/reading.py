"""Reads a checkpoint, in the zip format or the one before it."""

import _compat_pickle
import array
import functools
import io
import pickle
import zipfile
from collections.abc import Callable
from typing import Any

import torch

from .._core.forwarding import runtime
from .._pieces import SMALLEST_PIECE, fill_tensor
from ..storage import TypedStorage
from . import legacy, names

_OTHER_FORMATS = {
    b"version https://git-lfs": "a Git LFS pointer, which stands in for a file that was not downloaded",
    b"<": "an HTML or XML page, as a failed download leaves behind",
    b"\x89HDF": "an HDF5 file, such as Keras writes",
    b"\x93NUMPY": "a NumPy array: read it with numpy.load",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
}
_TYPECODES = {2: "H", 4: "I", 8: "Q"}


def _full_name(entry: Any) -> tuple[str, Any]:
    return entry[::-1] if isinstance(entry, tuple) else (f"{entry.__module__}.{entry.__qualname__}", entry)


@functools.cache
def _unpickler_class(base: Any) -> Any:
    class Unpickler(base):
        allowed: dict[str, Any] | None
        """What may be named besides the harmless; None for anything."""
        storage_for: Callable[..., TypedStorage]
        is_for_meta: Callable[[Callable[[], TypedStorage], str], bool]

        def persistent_load(self, saved_id: tuple[Any, ...]) -> Any:
            if saved_id[0] == "module":
                # The older format keeps the source of a module's class beside it.
                return saved_id[1]
            _, kind, key, location, count, *_ = saved_id
            dtype = names.dtype_of(kind)
            read = functools.partial(self.storage_for, key, dtype, count)
            if self.is_for_meta(read, location):
                return TypedStorage(torch.empty(count, dtype=dtype, device="meta"))
            return read()

        def find_class(self, module: str, name: str) -> Any:
            module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
            module = _compat_pickle.IMPORT_MAPPING.get(module, module)
            path = f"{module}.{name}"
            if (stand_in := names.stand_in(path)) is not None:
                return stand_in
            if self.allowed is not None and path not in names.HARMLESS:
                if path in self.allowed:
                    return self.allowed[path]
                raise pickle.UnpicklingError(
                    f"Weights only load failed. The file names {path}, which is not an allowed global by "
                    "default, because loading it could run code from the file. If you trust the file, pass "
                    f"weights_only=False, or call torch.serialization.add_safe_globals([{name}]) first."
                )
            return names.renamed(module, name) or super().find_class(module, name)

    return Unpickler


def _swapped(read: Callable[[int], bytes], width: int) -> Callable[[int], bytes]:
    def read_swapped(count: int) -> bytes:
        numbers = array.array(_TYPECODES[width], read(count))
        numbers.byteswap()
        return numbers.tobytes()

    return read_swapped if width > 1 else read


def _read_zip(archive: zipfile.ZipFile, unpickle: Callable[..., Any]) -> Any:
    records = {record.filename.partition("/")[2].lower(): record for record in archive.infolist()}
    for record in records.values():
        # PyTorch can be told to write no checksums, and `zipfile` checks only those that it has.
        if record.CRC == 0:
            del record.CRC
    if "constants.pkl" in records:
        raise RuntimeError(
            "This file is a TorchScript program, which cannot run here. Save the model's state_dict instead."
        )
    if "data.pkl" not in records:
        raise RuntimeError("This file is a zip archive, but not a checkpoint: it has no data.pkl.")
    order = archive.read(records["byteorder"]) if "byteorder" in records else b"little"
    if order not in (b"little", b"big"):
        raise ValueError(f"Unknown endianness type: {order.decode(errors='replace')}")

    @functools.cache
    def storage_for(key: str, dtype: Any, count: int) -> TypedStorage:
        if f"data/{key}" not in records:
            raise zipfile.BadZipFile(f"it has no record data/{key}")
        record = records[f"data/{key}"]
        if record.file_size != count * dtype.itemsize:
            raise zipfile.BadZipFile("a tensor's data has the wrong length")
        elements = runtime.blank((count,), dtype)
        with archive.open(record) as member:
            try:
                width = dtype.to_real().itemsize if order == b"big" else 1
                fill_tensor(elements, _swapped(member.read, width))
            except EOFError:
                raise zipfile.BadZipFile(f"the record data/{key} ends early") from None
        return TypedStorage(elements)

    return unpickle(io.BytesIO(archive.read(records["data.pkl"])), storage_for)


def _explain(data: bytes) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if data.lstrip().startswith(start):
            return f"it is {kind}"
    if data[257:262] == b"ustar":
        return "it is a tar archive, as PyTorch 0.1 wrote. Load and save it again in desktop PyTorch"
    if data[8:10] == b'{"':
        return "it is in the safetensors format"
    return (
        "it is a plain pickle: read it with pickle.load"
        if data[0] == 0x80
        else f"it starts with {data[:16]!r}"
    )


def _can_seek(file: Any) -> bool:
    return all(hasattr(file, name) for name in ("seekable", "seek", "tell", "readline")) and file.seekable()


def read(
    file: Any, is_for_meta: Any, safe_globals: list[Any] | None, pickle_module: Any, options: dict[str, Any]
) -> Any:
    """With `safe_globals` None, the file may name any class or function. `is_for_meta` hears of each storage."""
    if not _can_seek(file):
        import shutil
        import tempfile

        # A zip file's index is at its end. A temporary file lies outside Python's heap, and is given back.
        with tempfile.TemporaryFile(buffering=SMALLEST_PIECE) as copy:
            shutil.copyfileobj(file, copy, SMALLEST_PIECE)
            copy.seek(0)
            return read(copy, is_for_meta, safe_globals, pickle_module, options)

    def unpickle(file: Any, storage_for: Callable[..., TypedStorage]) -> Any:
        unpickler = _unpickler_class((pickle_module or pickle).Unpickler)(
            file, **{"encoding": "utf-8", **options}
        )
        unpickler.allowed = None if safe_globals is None else dict(map(_full_name, safe_globals))
        unpickler.storage_for, unpickler.is_for_meta = storage_for, is_for_meta
        return unpickler.load()

    start = file.tell()
    data = file.read(512)
    file.seek(start)
    if not data:
        raise EOFError("Ran out of input: the file is empty, or is already at its end (try seek(0)).")
    if legacy.MAGIC.to_bytes(10, "little") in data[:32] or data.startswith(b"L%d" % legacy.MAGIC):
        return legacy.read(file, unpickle)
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
