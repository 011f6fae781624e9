"""A response, whose body is read as it arrives."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any, Protocol, TypeVar

from .._core.bridge import page, wait
from .progress import Progress

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Waits for `work`, which Stop cancels."""
    task = asyncio.ensure_future(work)
    try:
        return wait(task)
    finally:
        task.cancel()


class Body(Protocol):
    async def next_chunk(self) -> bytes:
        """Empty at the end."""

    def abort(self) -> None: ...


class Transfer:
    """One request by the browser. `explain` makes the error to raise for the browser's own."""

    def __init__(self, timeout: float | None, explain: Callable[[Exception], Awaitable[OSError]]) -> None:
        self._timeout, self._explain = timeout, explain
        self._controller = page.AbortController.new()
        self._reader: Any = None
        self._ahead = b""

    async def _settled(self, promise: Awaitable[Any]) -> Any:
        try:
            return await asyncio.wait_for(promise, self._timeout)
        except BaseException as error:
            self.abort()
            if isinstance(error, TimeoutError):
                raise TimeoutError("timed out") from None
            if not isinstance(error, Exception):
                raise
            raise await self._explain(error) from None

    async def start(self, url: str, **options: Any) -> Any:
        """The browser's response."""
        answer = await self._settled(page.fetch(url, signal=self._controller.signal, **options))
        self._reader = answer.body.getReader() if answer.body else None
        return answer

    async def next_chunk(self) -> bytes:
        chunk, self._ahead = self._ahead, b""
        while not chunk and self._reader:
            piece = await self._settled(self._reader.read())
            if piece.done:
                self._reader = None
            else:
                chunk = piece.value.to_bytes()
        return chunk

    async def peek_all(self) -> bytes:
        chunks = []
        while chunk := await self.next_chunk():
            chunks.append(chunk)
        self._ahead = b"".join(chunks)
        return self._ahead

    def abort(self) -> None:
        self._controller.abort()


class Response(io.RawIOBase):
    """`size` is the body's length, where that is certain. The names in `headers` are in lower case."""

    redirected_to: str | None = None

    def __init__(
        self, url: str, status: int, reason: str, headers: dict[str, str], body: Body, size: int | None
    ) -> None:
        self.status, self.reason, self.headers, self.size = status, reason, headers, size
        self._body, self._unread = body, memoryview(b"")
        length = headers.get("content-length", "")
        self._progress = Progress(url, int(length) if length.isdecimal() else None)

    async def next_chunk(self) -> bytes:
        """Empty at the end."""
        try:
            chunk = await self._body.next_chunk()
        except BaseException:
            self.close()
            raise
        self._progress.advance(len(chunk))
        if not chunk or self._progress.received == self.size:
            self._progress.finish()
        return chunk

    def _wait_for_chunk(self) -> bytes:
        try:
            return run(self.next_chunk())
        except KeyboardInterrupt:
            self.close()
            raise

    def chunks(self) -> Iterator[bytes]:
        return iter(self._wait_for_chunk, b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(self._wait_for_chunk())
        count = min(len(buffer), len(unread))
        buffer[:count], self._unread = unread[:count], unread[count:]
        return count

    def readall(self) -> bytes:
        # Unlike joining the chunks, this never holds a large file twice.
        whole = io.BytesIO(self._unread)
        whole.seek(0, io.SEEK_END)
        self._unread = memoryview(b"")
        whole.writelines(self.chunks())
        return whole.getvalue()

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._body.abort()
            self._progress.finish()
