"""The browser's blobs as Python's files, so that a large zip is never whole in Python's memory."""

import io
from typing import Any

import js
from pyodide.ffi import JsException, to_js


class BlobReader(io.RawIOBase):
    def __init__(self, blob: Any) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._blob.size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        part = self._blob.slice(self._position, self._position + len(buffer))
        try:
            content = js.FileReaderSync.new().readAsArrayBuffer(part).to_bytes()
        except JsException as error:
            raise OSError(error.message) from None
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


class BlobWriter(io.RawIOBase):
    def __init__(self) -> None:
        self._parts: list[Any] = []

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._parts.append(js.Blob.new(to_js([bytes(content)])))
        return self._parts[-1].size

    def blob(self) -> Any:
        return js.Blob.new(to_js(self._parts))
