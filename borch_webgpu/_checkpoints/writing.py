"""Writes a checkpoint."""

import io
import pickle
import struct
import zipfile
from typing import IO, Any

from .._pieces import Gatherer, piece_bytes, write_tensor
from ..storage import STORAGE_TYPES, TypedStorage

# PyTorch can map a file into memory if each record's bytes start at a multiple of this.
ALIGNMENT = 64
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
# Below the size from which `zipfile` would add that field unasked.
_ZIP64_FROM = 2**30


def _pickle(obj: object, pickle_module: Any, protocol: int) -> tuple[bytes, list[TypedStorage]]:
    found: dict[tuple[Any, ...], tuple[str, TypedStorage]] = {}

    def persistent_id(_: object, value: object) -> Any:
        if not isinstance(value, TypedStorage):
            return None
        key, _ = found.setdefault(value._identity(), (str(len(found)), value))
        return "storage", STORAGE_TYPES[f"{value.dtype._label}Storage"], key, "cpu", len(value)

    file = io.BytesIO()
    pickler = type("Pickler", ((pickle_module or pickle).Pickler,), {"persistent_id": persistent_id})
    try:
        pickler(file, protocol=protocol).dump(obj)
        return file.getvalue(), [storage for _, storage in found.values()]
    finally:
        # A class is a cycle, and would hold the storages until the next collection.
        found.clear()


def write_archive(obj: object, file: Any, pickle_module: Any, protocol: int) -> None:
    """Only ever appends: each record's checksum follows its bytes, as in PyTorch's own files."""
    pickled, storages = _pickle(obj, pickle_module, protocol)
    piece = piece_bytes(sum(storage.nbytes() for storage in storages))
    output: Any = Gatherer(file, piece)
    with zipfile.ZipFile(output, "w") as archive:

        def record(name: str, size: int) -> IO[bytes]:
            entry, large = zipfile.ZipInfo(f"archive/{name}"), size >= _ZIP64_FROM
            header = _LOCAL_HEADER_BYTES + len(entry.filename) + 4 + large * _ZIP64_FIELD_BYTES
            padding = -(output.tell() + header) % ALIGNMENT
            entry.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            return archive.open(entry, "w", force_zip64=large)

        def add(name: str, data: bytes) -> None:
            with record(name, len(data)) as member:
                member.write(data)

        add("data.pkl", pickled)
        add("byteorder", b"little")
        for key, storage in enumerate(storages):
            with record(f"data/{key}", storage.nbytes()) as member:
                write_tensor(storage._elements, member.write, piece)
        add("version", b"3\n")
    output.drain()
    if hasattr(file, "flush"):
        file.flush()
