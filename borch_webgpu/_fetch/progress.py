"""How far a download is. Whoever can draw it supplies `Progress.show`."""

import contextlib
import contextvars
import time
from collections.abc import Callable, Iterator
from typing import ClassVar
from urllib.parse import unquote, urlsplit

_FIRST_AFTER_SECONDS = 0.5
_EVERY_SECONDS = 0.2

_quiet = contextvars.ContextVar("quiet", default=False)


@contextlib.contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """Downloads that begin inside show no progress."""
    token = _quiet.set(quiet or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


class Progress:
    show: ClassVar[Callable[["Progress"], None]] = lambda progress: None
    """Called now and then while bytes arrive, and then once more with `finished` set."""

    def __init__(self, url: str, size: int | None) -> None:
        parts = urlsplit(url)
        self.name = unquote(parts.path.rpartition("/")[2]) or parts.hostname
        self.size, self.received, self.finished = size, 0, False
        self.started = time.time()
        self._shown = False
        self._due = float("inf") if _quiet.get() else self.started + _FIRST_AFTER_SECONDS

    def advance(self, count: int) -> None:
        self.received += count
        if time.time() >= self._due:
            self._due, self._shown = time.time() + _EVERY_SECONDS, True
            self.show()

    def finish(self) -> None:
        if self._shown and not self.finished:
            self.finished = True
            self.show()

    def __str__(self) -> str:
        total = f" of {self.size / 1e6:.1f}" if self.size and self.size >= self.received else ""
        return f"Fetching {self.name}: {self.received / 1e6:.1f}{total} MB"
