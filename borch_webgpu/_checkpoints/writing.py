"""Writes a checkpoint."""

import io
import pickle
import struct
import zipfile
from typing import Any

from ..storage import STORAGE_TYPES, TypedStorage

# PyTorch can map a file into memory if each record's bytes start at a multiple of this.
ALIGNMENT = 64
_LOCAL_HEADER_BYTES = 30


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


def write_archive(obj: object, file: io.BytesIO, pickle_module: Any, protocol: int) -> None:
    pickled, storages = _pickle(obj, pickle_module, protocol)
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: Any) -> None:
            record = zipfile.ZipInfo(f"archive/{name}")
            padding = -(file.tell() + _LOCAL_HEADER_BYTES + len(record.filename) + 4) % ALIGNMENT
            record.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            archive.writestr(record, data)

        add("data.pkl", pickled)
        add("byteorder", b"little")
        for key, storage in enumerate(storages):
            add(f"data/{key}", storage._bytes())
        add("version", b"3\n")
