"""Makes Python's checks of its stack see the browser's. usage: stack_padding.py INTERPRETER.wasm TARGET.gzip

WebAssembly has two stacks. CPython measures the one in linear memory, which some of its recursive functions do not
use at all, while the browser's own overflows first and kills the interpreter. So each function that checks the stack
is wrapped in one that takes from the first about what a call takes from the second. `worker/stack.ts`
sets the limit.
"""

import gzip
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Bytes for one call and the unchecked frames up to the next. They are multiples of 16, as the stack is aligned so.
USUAL_PADDING = 256
PADDING = {"_PyEval_EvalFrameDefault": 512, "_Py_Dealloc": 384}
CHECKS = ("_Py_CheckRecursiveCall", "Py_EnterRecursiveCall")
# A caller of so few bytes is a copy of the inline check, which the compiler has made a function.
LONGEST_CHECK = 100

HEADER_BYTES = 8
TYPES, IMPORTS, FUNCTIONS, EXPORTS, CODE = 1, 2, 3, 7, 10
FUNCTION, TABLE, MEMORY = range(3)
CALL, END, LOCAL_GET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET = b"\x10", b"\x0b", b"\x20", b"\x22", b"\x23", b"\x24"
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


def callers(bodies: list[bytes], functions: set[int]) -> list[int]:
    """The bytes of a call may also turn up inside another instruction, and a needless wrapper does no harm."""
    calls = [CALL + encoded(index) for index in functions]
    return [at for at, body in enumerate(bodies) if any(call in body for call in calls)]


def wrapper(target: int, parameters: int, stack_pointer: int, padding: int) -> bytes:
    """The body of a function that calls `target` with the stack pointer lowered."""
    pointer, saved = encoded(stack_pointer), encoded(parameters)
    return b"".join(
        [
            joined([encoded(1) + I32]),
            GLOBAL_GET + pointer + LOCAL_TEE + saved,
            I32_CONST + encoded(padding, signed=True) + I32_SUB + GLOBAL_SET + pointer,
            *(LOCAL_GET + encoded(index) for index in range(parameters)),
            CALL + encoded(target),
            LOCAL_GET + saved + GLOBAL_SET + pointer + END,
        ]
    )


def padded(module: bytes) -> bytes:
    """A wrapper takes its function's index and the function moves to the end, so no instruction has to change."""
    reader, sections = Reader(module[HEADER_BYTES:]), []
    while reader.at < len(reader.content):
        sections.append((reader.number(), reader.sized()))
    by_id = dict(sections)
    imports, exports = items(by_id[IMPORTS], imported_kind), dict(items(by_id[EXPORTS], exported))
    parameters = items(by_id[TYPES], parameter_count)
    types, bodies = items(by_id[FUNCTIONS], Reader.number), items(by_id[CODE], Reader.sized)
    first = imports.count(FUNCTION)
    stack_pointer = exports["__stack_pointer"]

    checks = {exports[name] for name in CHECKS}
    checks |= {first + at for at in callers(bodies, checks) if len(bodies[at]) <= LONGEST_CHECK}
    paddings = {at: USUAL_PADDING for at in callers(bodies, checks) if first + at not in checks}
    paddings |= {exports[name] - first: padding for name, padding in PADDING.items()}
    for at, padding in paddings.items():
        bodies.append(bodies[at])
        types.append(types[at])
        bodies[at] = wrapper(first + len(bodies) - 1, parameters[types[at]], stack_pointer, padding)

    changed = {FUNCTIONS: joined([*map(encoded, types)]), CODE: joined([*map(sized, bodies)])}
    return module[:HEADER_BYTES] + b"".join(
        encoded(kind) + sized(changed.get(kind, content)) for kind, content in sections
    )


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.write_bytes(gzip.compress(padded(source.read_bytes()), mtime=0))
