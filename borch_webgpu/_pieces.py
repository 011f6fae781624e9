"""Tensors to and from files in pieces, because Python's heap never shrinks after it has held a whole one."""

import array
from collections.abc import Callable, Iterator
from typing import Any

from ._core.forwarding import runtime
from ._core.handles import Memory
from ._tensor import Tensor

SMALLEST_PIECE = 2**18
"""Also the buffer of a file: a system call on the drive takes about a millisecond, however little it moves."""
_LARGEST_PIECE = 2**22


def piece_bytes(total: int) -> int:
    """Small enough that the few pieces alive at once are a small share of `total`, and of whole words."""
    return min(max(total // 32 & -8, SMALLEST_PIECE), _LARGEST_PIECE)


def _size(tensor: Tensor) -> int:
    return tensor.numel() * tensor.dtype.itemsize


def _split(tensor: Tensor, most: int) -> Iterator[Tensor]:
    """Views of at most `most` bytes, in row-major order."""
    if _size(tensor) <= most:
        yield tensor
    elif (rows := most * len(tensor) // _size(tensor)) == 0:
        for row in range(len(tensor)):
            yield from _split(tensor[row], most)
    else:
        for start in range(0, len(tensor), rows):
            yield tensor[start : start + rows]


def write_tensor(tensor: Tensor, write: Callable[[Any], object], piece: int) -> None:
    """Gives `write` the elements as row-major bytes, which it may not keep."""
    raw = array.array("B", b"\0") * min(piece, _size(tensor))
    for part in _split(tensor.detach(), piece):
        if size := _size(part):
            runtime.export_piece(part, Memory(raw.buffer_info()[0], size, raw))
            write(memoryview(raw)[:size])


def fill_tensor(tensor: Tensor, read: Callable[[int], bytes]) -> None:
    """Overwrites a contiguous tensor with the next bytes of a file. Raises EOFError if it has too few."""
    for part in _split(tensor.view(-1), piece_bytes(_size(tensor))):
        raw = array.array("B")
        while missing := _size(part) - len(raw):
            raw.frombytes(read(missing))
            if _size(part) - len(raw) == missing:
                raise EOFError
        runtime.import_piece(part, Memory.of(raw))


class Gatherer:
    """Passes what it is given on to a file in few writes, none longer than `piece`, and never seeks."""

    def __init__(self, file: Any, piece: int) -> None:
        self._file, self._piece = file, piece
        self._held = bytearray()
        self._position = 0

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        self._position += len(rest)
        while rest:
            room = self._piece - len(self._held)
            self._held += rest[:room]
            rest = rest[room:]
            if len(self._held) == self._piece:
                self.drain()
        return len(data)

    def flush(self) -> None:
        """Does not drain: `zipfile` calls this after a failure too, and would make the remains look whole."""

    def drain(self) -> None:
        # A new buffer each time, since the file may keep the one that it is given.
        held, self._held = self._held, bytearray()
        while held:
            taken = self._file.write(held)
            # Only a raw file takes less than it is given.
            held = held[taken:] if type(taken) is int and 0 < taken < len(held) else bytearray()
