"""The one way in for all that comes from outside: the site's copy of an address, or else the address."""

from collections.abc import Iterable

from . import copies, web
from .progress import quietly
from .response import Response, run

__all__ = ["Response", "fetch", "fetch_async", "quietly"]


async def fetch_async(
    url: str,
    method: str = "GET",
    headers: Iterable[tuple[str, str]] = (),
    body: bytes = b"",
    timeout: float | None = None,
) -> Response:
    """Returns once the headers are here, whatever the status. Raises ConnectionError or TimeoutError.

    `timeout` is the seconds of silence that are a failure.
    """
    if method in ("GET", "HEAD") and (copy := await copies.find(url)):
        return copies.respond(url, copy, method)
    return await web.request(url, method, headers, body, timeout)


def fetch(
    url: str,
    method: str = "GET",
    headers: Iterable[tuple[str, str]] = (),
    body: bytes = b"",
    timeout: float | None = None,
) -> Response:
    """`fetch_async`, for code that does not await."""
    return run(fetch_async(url, method, headers, body, timeout))
