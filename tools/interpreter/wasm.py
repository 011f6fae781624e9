"""As much of WebAssembly's binary format as it takes to change and add functions."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

HEADER_BYTES = 8
TYPES, IMPORTS, FUNCTIONS, EXPORTS, CODE = 1, 2, 3, 7, 10
FUNCTION, TABLE, MEMORY = range(3)
CALL, END, LOCAL_GET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET = b"\x10", b"\x0b", b"\x20", b"\x22", b"\x23", b"\x24"
TRY, CATCH_ALL, IF, NO_RESULT, UNREACHABLE = b"\x06", b"\x19", b"\x04", b"\x40", b"\x00"
I32, I32_CONST, I32_SUB = b"\x7f", b"\x41", b"\x6b"


class Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, 0

    def number(self) -> int:
        value = shift = 0
        while True:
            byte = self.content[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def sized(self) -> bytes:
        size = self.number()
        self.at += size
        return self.content[self.at - size : self.at]


def items(section: bytes, read: Callable[[Reader], T]) -> list[T]:
    reader = Reader(section)
    found = [read(reader) for _ in range(reader.number())]
    if reader.at != len(section):
        raise ValueError("the interpreter has a section in a form that is not known here")
    return found


def encoded(value: int, *, signed: bool = False) -> bytes:
    """LEB128, of a value that is not negative."""
    if value < (0x40 if signed else 0x80):
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + encoded(value >> 7, signed=signed)


def sized(content: bytes) -> bytes:
    return encoded(len(content)) + content


def joined(entries: list[bytes]) -> bytes:
    return encoded(len(entries)) + b"".join(entries)


def parameter_count(reader: Reader) -> int:
    _form, parameters, _results = reader.number(), reader.sized(), reader.sized()
    return len(parameters)


def imported_kind(reader: Reader) -> int:
    _module, _name, kind = reader.sized(), reader.sized(), reader.number()
    if kind not in (FUNCTION, MEMORY):
        reader.number()
    has_maximum = reader.number() & 1
    if kind in (TABLE, MEMORY):
        for _ in range(1 + has_maximum):
            reader.number()
    return kind


def exported(reader: Reader) -> tuple[str, int]:
    name, _kind, index = reader.sized(), reader.number(), reader.number()
    return name.decode(), index


class Module:
    """`types` and `bodies` are those of its own functions, which are numbered from `first`, after the imported ones."""

    def __init__(self, content: bytes) -> None:
        self._header, reader = content[:HEADER_BYTES], Reader(content[HEADER_BYTES:])
        self._sections = []
        while reader.at < len(reader.content):
            self._sections.append((reader.number(), reader.sized()))
        by_id = dict(self._sections)
        self._parameter_counts = items(by_id[TYPES], parameter_count)
        self.first = items(by_id[IMPORTS], imported_kind).count(FUNCTION)
        self.exports = dict(items(by_id[EXPORTS], exported))
        self.types, self.bodies = items(by_id[FUNCTIONS], Reader.number), items(by_id[CODE], Reader.sized)

    def parameter_count(self, at: int) -> int:
        return self._parameter_counts[self.types[at]]

    def call_with_own_arguments(self, at: int) -> bytes:
        """Code for a function of the same type."""
        arguments = (LOCAL_GET + encoded(index) for index in range(self.parameter_count(at)))
        return b"".join([*arguments, CALL + encoded(self.first + at)])

    def __bytes__(self) -> bytes:
        changed = {FUNCTIONS: joined([*map(encoded, self.types)]), CODE: joined([*map(sized, self.bodies)])}
        return self._header + b"".join(
            encoded(kind) + sized(changed.get(kind, content)) for kind, content in self._sections
        )
