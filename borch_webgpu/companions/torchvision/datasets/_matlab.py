"""Reads the numeric arrays of a MATLAB 5 file, which is all of SciPy that SVHN needs."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_NUMERIC_CLASSES = range(6, 16)
_DTYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The type and the contents of each."""
    while data:
        kind, size = struct.unpack_from("<II", data)
        if kind >> 16:
            # Up to four bytes are packed into the tag.
            yield kind & 0xFFFF, data[4 : 4 + (kind >> 16)]
            size = 0
        elif kind == _COMPRESSED:
            yield from _elements(memoryview(zlib.decompress(data[8 : 8 + size])))
        else:
            yield kind, data[8 : 8 + size]
            size += -size % 8
        data = data[8 + size :]


def read_arrays(name: str, data: bytes) -> dict[str, Any]:
    """Each in the dtype that it is stored in. They are views, and not writable."""
    if data[_HEADER_BYTES - 4 : _HEADER_BYTES] != b"\0\1IM":
        raise RuntimeError(f"Dataset not found or corrupted. {name} is not a little-endian MATLAB 5 file.")
    arrays = {}
    try:
        for kind, contents in _elements(memoryview(data)[_HEADER_BYTES:]):
            fields = _elements(contents)
            if kind == _MATRIX and next(fields)[1][0] in _NUMERIC_CLASSES:
                (_, shape), (_, title), (stored_as, values), *_ = fields
                flat = numpy.frombuffer(values, _DTYPES[stored_as])
                arrays[str(title, "ascii")] = flat.reshape(numpy.frombuffer(shape, "<i4"), order="F")
    except (struct.error, zlib.error, ValueError) as error:
        raise RuntimeError(
            f"Dataset not found or corrupted. {name} is damaged or cut short ({error})."
        ) from None
    return arrays
