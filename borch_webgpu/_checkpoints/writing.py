"""Writes a checkpoint."""

import io
import pickle
import struct
import zipfile
from typing import IO, Any

from .._pieces import Gatherer, piece_bytes, write_tensor
from ..storage import STORAGE_TYPES, TypedStorage, UntypedStorage
from . import legacy

# PyTorch can map a file into memory if each record's bytes start at a multiple of this.
ALIGNMENT = 64
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
# Below the size from which `zipfile` would add that field unasked.
_ZIP64_FROM = 2**30
_TYPE_SIZES = {"short": 2, "int": 4, "long": 4}


def _type_of(storage: Any) -> type:
    """The newer dtypes have no storage type, and are saved as bytes."""
    name = f"{storage.dtype._label}Storage" if isinstance(storage, TypedStorage) else ""
    return STORAGE_TYPES.get(name, UntypedStorage)


def _count_of(storage: Any) -> int:
    return storage.nbytes() if _type_of(storage) is UntypedStorage else len(storage)


def _pickle(obj: object, pickle_module: Any, protocol: int, *suffix: Any) -> tuple[bytes, list[Any]]:
    """`suffix` ends each persistent id."""
    found: dict[tuple[Any, ...], tuple[str, Any]] = {}

    def persistent_id(_: object, value: object) -> Any:
        if not isinstance(value, (TypedStorage, UntypedStorage)):
            return None
        kind = _type_of(value)
        key, _ = found.setdefault((*value._identity(), kind), (str(len(found)), value))
        return "storage", kind, key, "cpu", _count_of(value), *suffix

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


def write_legacy(obj: object, file: Any, pickle_module: Any, protocol: int) -> None:
    pickled, storages = _pickle(obj, pickle_module, protocol, None)
    machine = {"protocol_version": legacy.VERSION, "little_endian": True, "type_sizes": _TYPE_SIZES}
    piece = piece_bytes(sum(storage.nbytes() for storage in storages))
    output = Gatherer(file, piece)
    for header in (legacy.MAGIC, legacy.VERSION, machine):
        output.write(pickle.dumps(header, protocol))
    output.write(pickled + pickle.dumps([str(key) for key in range(len(storages))], protocol))
    for storage in storages:
        output.write(struct.pack("<q", _count_of(storage)))
        write_tensor(storage._elements, output.write, piece)
    output.drain()
