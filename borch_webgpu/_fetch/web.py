"""Requests to the real address, as far as a browser allows them."""

import asyncio
import shlex
from collections.abc import Iterable
from http import HTTPStatus
from urllib.parse import urlsplit

from .._core.bridge import page
from . import addresses
from .response import Response, Transfer

_READ_AHEAD_BYTES = 100_000
_PROBE_SECONDS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REASONS = {status.value: status.phrase for status in HTTPStatus}
# The browser has undone these.
_FRAMING = ("content-encoding", "transfer-encoding", "connection")


def allows_internet() -> bool:
    """False on a site that was built with `--no-internet`."""
    return not hasattr(page, "borchNoInternet")


def _reachable_form(url: str) -> str:
    """A browser refuses http:// from an https:// page, so the secure address is the only chance."""
    parts = urlsplit(addresses.direct(url))
    if page.location.protocol == "https:" and parts.hostname not in _LOOPBACK:
        parts = parts._replace(scheme="https")
    return parts.geturl()


async def _likely_cause(url: str) -> str:
    """A browser does not say why a request failed. One whose answer is not read needs no CORS, and so tells."""
    if not allows_internet():
        return "This site was built with --no-internet, and has no copy of that address."
    try:
        probe = page.fetch(url, method="HEAD", mode="no-cors", credentials="omit", cache="no-store")
        await asyncio.wait_for(probe, _PROBE_SECONDS)
    except Exception:
        return "The server cannot be reached: you are probably offline, or else the address is wrong."
    return "The server answers, but does not let pages of other sites read it (CORS)."


async def request(
    url: str,
    method: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
    timeout: float | None,
    extra: str | None,
) -> Response:
    target, answer = _reachable_form(url), None

    async def explain(error: Exception) -> OSError:
        if answer is not None:
            return ConnectionResetError(f"The download of {url} broke off. You may have gone offline.")
        advice = (
            f" Whoever builds the site can put a copy on it: borch-notebook build --with {shlex.quote(extra or url)}"
            if method in ("GET", "HEAD")
            else ""
        )
        return ConnectionError(f"Could not fetch {url}. {await _likely_cause(target)}{advice}")

    if body and method in ("GET", "HEAD"):
        raise ConnectionError(f"Could not fetch {url}. A browser cannot send a body with {method}.")
    sent = page.Headers.new()
    for name, value in headers:
        # The browser has its own, and another would need the server's consent.
        if name.lower() != "user-agent":
            sent.append(name, value)
    content = page.Uint8Array.new(len(body))
    content.assign(body)
    transfer = Transfer(timeout, explain)
    answer = await transfer.start(
        target,
        method=method,
        headers=sent,
        body=content if body else None,
        cache="no-store",
        referrerPolicy="no-referrer",
    )
    received = {name: value for name, value in answer.headers.entries() if name not in _FRAMING}
    # Content-Length counts bytes that may have been compressed, and another origin's Content-Encoding is
    # hidden. So it is corrected for a small body, and is only a hint for a large one.
    length, size = received.get("content-length", ""), None
    if method != "HEAD" and length.isdecimal() and int(length) <= _READ_AHEAD_BYTES:
        whole = await transfer.peek_all()
        if addresses.direct(url) != url and whole.startswith(b"version https://git-lfs"):
            large = target.replace(addresses.GITHUB_FILES, addresses.GITHUB_LARGE_FILES)
            return await request(large, method, headers, body, timeout, extra or url)
        size = len(whole)
        received["content-length"] = str(size)
    elif answer.headers.has("content-encoding"):
        received.pop("content-length", None)
    reason = answer.statusText or _REASONS.get(answer.status, "")
    return Response(answer.url if answer.redirected else url, answer.status, reason, received, transfer, size)
