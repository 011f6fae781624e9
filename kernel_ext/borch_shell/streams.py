"""Commands read and write bytes, while the notebook and Python's own code deal in text."""

import codecs
import contextlib
import io
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

_RECENT_LETTERS = 2000


class Streams(NamedTuple):
    """Binary files, in the order of their descriptors."""

    stdin: Any
    stdout: Any
    stderr: Any


class Terminal(io.RawIOBase):
    """Shows what is written as text. As an input it is empty."""

    def __init__(self, shown: TextIO, interactive: bool = False) -> None:
        self._shown, self._interactive = shown, interactive
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.recent = ""

    def isatty(self) -> bool:
        return self._interactive

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return 0

    def write(self, data: Any) -> int:
        text = self._decoder.decode(data)
        self._shown.write(text)
        self.recent = (self.recent + text)[-_RECENT_LETTERS:]
        return len(data)


class _Lent(io.RawIOBase):
    """Can be closed, or left unread, with no effect on the file that it stands for."""

    def __init__(self, file: Any) -> None:
        self.file = file

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.file.readinto(buffer)

    def write(self, data: Any) -> int:
        return self.file.write(data)


def text_from(file: Any) -> TextIO:
    return io.TextIOWrapper(io.BufferedReader(_Lent(file)), "utf-8")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class _Printed(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, file: Any) -> None:
        self.buffer: Any = _Lent(file)

    def detach(self) -> Any:
        return self.buffer

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self.buffer.write(encoded(text))
        return len(text)

    def reconfigure(self, **settings: object) -> None:
        """Scripts ask for UTF-8 or for no buffering, and have both."""


@contextlib.contextmanager
def printing_to(stdout: Any, stderr: Any) -> Iterator[None]:
    """Sends Python's `print` to two binary files."""
    outer, inner = (sys.stdout, sys.stderr), (_Printed(stdout), _Printed(stderr))
    try:
        sys.stdout, sys.stderr = inner
        yield
    finally:
        # The script may have put streams of its own in their place.
        for current in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, ValueError):
                current.flush()
        sys.stdout, sys.stderr = outer
        # A library that was first imported meanwhile may have kept one, for its log.
        for kept, stream in zip(inner, outer, strict=True):
            kept.buffer.file = Terminal(stream)
