"""The default transports of httpx and httpx2, which fetch."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from torch._fetch import Response, fetch, fetch_async


def adapt(httpx: Any) -> None:
    @contextlib.contextmanager
    def failing_as(failure: type[Exception]) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            raise httpx.ReadTimeout(str(error)) from None
        except ConnectionError as error:
            raise failure(str(error)) from None

    class Body(httpx.SyncByteStream, httpx.AsyncByteStream):
        def __init__(self, response: Response) -> None:
            self._response = response

        def __iter__(self) -> Iterator[bytes]:
            with failing_as(httpx.ReadError):
                yield from self._response.chunks()

        async def __aiter__(self) -> AsyncIterator[bytes]:
            with failing_as(httpx.ReadError):
                while chunk := await self._response.next_chunk():
                    yield chunk

        def close(self) -> None:
            self._response.close()

        async def aclose(self) -> None:
            self._response.close()

    def arguments(request: Any, body: bytes) -> tuple[Any, ...]:
        if request.url.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol("Request URL is missing an 'http://' or 'https://' protocol.")
        # The client has made a header of these.
        url = request.url.copy_with(username="", password="")
        timeout = request.extensions.get("timeout", {}).get("read")
        return str(url), request.method, request.headers.multi_items(), body, timeout

    def converted(response: Response) -> Any:
        headers = [(name, value.encode("latin-1")) for name, value in response.headers.items()]
        return httpx.Response(response.status, headers=headers, stream=Body(response))

    class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
        def __init__(self, *args: Any, **settings: Any) -> None:
            """Certificates, proxies and connections are the browser's business."""

        def handle_request(self, request: Any) -> Any:
            with failing_as(httpx.ConnectError):
                return converted(fetch(*arguments(request, request.read())))

        async def handle_async_request(self, request: Any) -> Any:
            with failing_as(httpx.ConnectError):
                return converted(await fetch_async(*arguments(request, await request.aread())))

    for home in (httpx, httpx._client):
        home.HTTPTransport = home.AsyncHTTPTransport = Transport
