"""An event file is a row of records: a length, the data, and a checksum after each."""

from collections.abc import Iterator
from typing import BinaryIO

_LENGTH, _CHECKSUM = 8, 4
# A longer record is a picture or a graph, and a reader of scalars passes over it.
_LONGEST_READ = 16_384


class Damaged(ValueError):
    """A record does not match its checksum."""


def _remainder(byte: int) -> int:
    for _ in range(8):
        byte = byte >> 1 ^ (0x82F63B78 if byte & 1 else 0)
    return byte


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def _with_checksum(data: bytes) -> bytes:
    """CRC-32C, which is not zlib's, then rotated and shifted as the format asks."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _REMAINDERS[crc & 255 ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(_CHECKSUM, "little")


def record(data: bytes) -> bytes:
    return _with_checksum(len(data).to_bytes(_LENGTH, "little")) + _with_checksum(data)


def _read_checked(file: BinaryIO, size: int) -> bytes:
    stored = file.read(size + _CHECKSUM)
    if _with_checksum(stored[:size]) != stored:
        raise Damaged
    return stored[:size]


def short_records(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """Each with where the next begins. One that `end` cuts short may still be being written, and is left."""
    file.seek(start)
    while start + _LENGTH + _CHECKSUM <= end:
        size = int.from_bytes(_read_checked(file, _LENGTH), "little")
        start += _LENGTH + size + 2 * _CHECKSUM
        if start > end:
            return
        if size <= _LONGEST_READ:
            yield _read_checked(file, size), start
        else:
            file.seek(start)
