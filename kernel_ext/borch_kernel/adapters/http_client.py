"""A tab has no sockets, so `http.client` talks to a stand-in that fetches. urllib and requests lie on top of it."""

import http.client
import io
import socket
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from torch._fetch import Response, fetch


def _unchunked(stream: io.BytesIO) -> Iterator[bytes]:
    while size := int(stream.readline(), 16):
        yield stream.read(size)
        stream.readline()


def _head(response: Response) -> bytes:
    # With chunks, libraries do not hold the body to a Content-Length that is only a hint.
    headers = response.headers | ({"transfer-encoding": "chunked"} if response.size is None else {})
    lines = [f"{name.title()}: {value}" for name, value in headers.items()]
    return "\r\n".join([f"HTTP/1.1 {response.status} {response.reason}", *lines, "\r\n"]).encode(
        "latin-1", "replace"
    )


class _Wire(io.RawIOBase):
    """A response as a server would have sent it. It is fetched at the first read, where a failure is expected."""

    def __init__(self, request: Callable[[], Response]) -> None:
        self.response: Response | None = None
        self._request, self._framed, self._more_chunks = request, io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.response is None:
            self.response = self._request()
            self._framed, self._more_chunks = io.BytesIO(_head(self.response)), self.response.size is None
        if count := self._framed.readinto(buffer):
            return count
        if not self._more_chunks:
            return self.response.readinto(buffer)
        chunk = next(self.response.chunks(), b"")
        self._framed, self._more_chunks = io.BytesIO(b"%x\r\n%b\r\n" % (len(chunk), chunk)), bool(chunk)
        return self._framed.readinto(buffer)

    def close(self) -> None:
        super().close()
        if self.response is not None:
            self.response.close()


class _Socket:
    """Gathers a request, and makes it when the answer is asked for."""

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin, self._request = origin, io.BytesIO()
        self.settimeout(timeout)

    def settimeout(self, timeout: object) -> None:
        self._timeout = timeout if isinstance(timeout, int | float | None) else socket.getdefaulttimeout()

    def sendall(self, data: bytes) -> None:
        self._request.write(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        request, self._request = self._request, io.BytesIO()
        request.seek(0)
        method, target, _ = request.readline().decode().split()
        headers = http.client.parse_headers(request)
        body = b"".join(_unchunked(request)) if headers["Transfer-Encoding"] == "chunked" else request.read()
        # A request that was meant for a proxy has the whole URL.
        url = self._origin + target if target.startswith("/") else target
        return io.BufferedReader(_Wire(lambda: fetch(url, method, headers.items(), body, self._timeout)))

    def close(self) -> None:
        """The response outlives its socket."""


def connect(connection: Any) -> None:
    """Certificates and proxies are the browser's business, so settings for them have no effect."""
    scheme = "https" if connection.default_port == http.client.HTTPS_PORT else "http"
    host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
    origin = f"{scheme}://{f'[{host}]' if ':' in host else host}"
    connection.sock = _Socket(
        origin if port == connection.default_port else f"{origin}:{port}", connection.timeout
    )


def redirected_to(response: Any) -> str | None:
    """Where the browser's redirects led, for one of `http.client`'s responses that has not been read."""
    wire = getattr(getattr(response, "fp", None), "raw", None)
    return wire.response.redirected_to if isinstance(wire, _Wire) and wire.response else None


def adapt(module: ModuleType) -> None:
    module.HTTPConnection.connect = module.HTTPSConnection.connect = connect
