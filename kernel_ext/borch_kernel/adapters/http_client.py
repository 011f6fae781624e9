"""A tab has no sockets, so `http.client` talks to a stand-in that fetches. urllib and requests lie on top of it."""

import http.client
import io
import socket
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from torch._fetch import Response, fetch


def _unchunked(stream: io.BytesIO) -> Iterator[bytes]:
    while size := int(stream.readline(), 16):
        yield stream.read(size)
        stream.readline()


class Wire(io.RawIOBase):
    """A response as a server would have sent it."""

    def __init__(self, response: Response) -> None:
        self.response = response
        # With chunks, libraries do not hold the body to a Content-Length that is only a hint.
        self._more_chunks = response.size is None
        headers = response.headers | ({"transfer-encoding": "chunked"} if self._more_chunks else {})
        lines = [f"HTTP/1.1 {response.status} {response.reason}"]
        lines += [f"{name.title()}: {value}" for name, value in headers.items()]
        self._framed = io.BytesIO("\r\n".join([*lines, "\r\n"]).encode("latin-1", "replace"))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._framed.readinto(buffer):
            return count
        if not self._more_chunks:
            return self.response.readinto(buffer)
        chunk = next(self.response.chunks(), b"")
        self._more_chunks = bool(chunk)
        self._framed = io.BytesIO(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        return self._framed.readinto(buffer)

    def close(self) -> None:
        super().close()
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
        return io.BufferedReader(Wire(fetch(url, method, headers.items(), body, self._timeout)))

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


def final_url(response: Any) -> str:
    """Where the redirects led, which the browser has followed."""
    return response.fp.raw.response.url


def adapt(module: ModuleType) -> None:
    module.HTTPConnection.connect = module.HTTPSConnection.connect = connect
