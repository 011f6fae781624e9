"""Event files that need no `close()`, and no thread to write them."""

import os
import socket
import time
from collections.abc import Callable

from ._messages import Message, encode
from ._records import record

# A write to the browser's storage takes milliseconds. So each event is written at once, until writing has taken
# more than this share of the last few seconds. Then events go in batches.
_SHARE_OF_TIME, _SECONDS_REMEMBERED = 0.05, 5

listeners: list[Callable[[str], None]] = []
"""Each is given the path of a file that has grown."""
_behind: set["EventFile"] = set()
_next_write = 0.0


class EventFile:
    def __init__(self, folder: str, suffix: str = "") -> None:
        # Two kernels have one host name and one process id, so a random number tells their files apart.
        name = f"events.out.tfevents.{time.time():.6f}.{socket.gethostname()}.{os.urandom(4).hex()}{suffix}"
        self._path = os.path.join(os.path.abspath(folder), name)
        self._stored, self._waiting = 0, bytearray()
        self._store()

    def add(self, event: Message) -> None:
        _behind.add(self)
        self._waiting += record(encode("Event", event))
        if time.monotonic() >= _next_write:
            flush_all()

    def flush(self) -> None:
        if self._waiting:
            self._store()
            for listener in listeners:
                listener(self._path)

    def _store(self) -> None:
        """After Stop or a full disk, or from another task meanwhile, a call writes the same bytes to the same place."""
        global _next_write
        began = time.monotonic()
        start, batch = self._stored, self._waiting[:]
        # Notebooks clear their logs with `rm -rf` while a writer lives.
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            if not file.seek(min(start, file.seek(0, os.SEEK_END))):
                file.write(
                    record(encode("Event", {"wall_time": time.time(), "file_version": "brain.Event:2"}))
                )
            file.write(batch)
            end = file.tell()
        if self._stored == start:
            self._stored, self._waiting = end, self._waiting[len(batch) :]
        took = time.monotonic() - began
        _next_write = max(_next_write, began - _SECONDS_REMEMBERED) + took / _SHARE_OF_TIME


def flush_all() -> None:
    """A file that fails keeps its events, and tries again when it is next used."""
    for file in list(_behind):
        try:
            file.flush()
        except OSError:
            _behind.discard(file)
            raise
        _behind.discard(file)
