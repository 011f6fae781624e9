"""Requests to the real address, as far as a browser allows them."""

import shlex
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from .._core.bridge import page
from . import addresses
from .response import Response, Transfer

_READ_AHEAD_BYTES = 100_000
_PROBE_MILLISECONDS = 3000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REASONS = {status.value: status.phrase for status in HTTPStatus}
_AS_ON_A_DESKTOP = {"cache": "no-store", "referrerPolicy": "no-referrer"}
# The browser sends its own, and others would need the server's consent.
_THE_BROWSERS_OWN = ("user-agent", "cache-control", "pragma")
_NEEDING_NO_CONSENT = ("accept", "accept-encoding", "accept-language", "connection", "content-length", "host")
# The browser has undone these.
_FRAMING = ("content-encoding", "transfer-encoding", "connection")


class Unreachable(ConnectionError):
    """`problem` is the message without its advice, for a caller that has better."""

    def __init__(self, problem: str, url: str | None = None) -> None:
        advice = "Whoever builds the site can put a copy on it: borch-notebook build --with"
        super().__init__(f"{problem} {advice} {shlex.quote(url)}" if url else problem)
        self.problem = problem


def allows_internet() -> bool:
    """False on a site that was built with `--no-internet`."""
    return not hasattr(page, "borchNoInternet")


def _reachable_form(url: str) -> str:
    """A browser refuses http:// from an https:// page, so the secure address is the only chance."""
    parts = urlsplit(addresses.direct(url))
    if page.location.protocol == "https:" and parts.hostname not in _LOOPBACK:
        parts = parts._replace(scheme="https")
    return parts.geturl()


async def _answers(url: str, mode: str) -> bool:
    try:
        limit = page.AbortSignal.timeout(_PROBE_MILLISECONDS)
        await page.fetch(url, method="HEAD", mode=mode, signal=limit, **_AS_ON_A_DESKTOP)
    except Exception:
        return False
    return True


async def _likely_cause(url: str, headers: Iterable[str]) -> str:
    """A browser does not say why a request failed. One whose answer is not read needs no CORS, and so tells."""
    if not allows_internet():
        return "This site was built with --no-internet, and has no copy of that address."
    if not await _answers(url, "no-cors"):
        return "The server cannot be reached: you are probably offline, or else the address is wrong."
    unusual = [name for name in headers if name not in _NEEDING_NO_CONSENT]
    if unusual and await _answers(url, "cors"):
        return f"The server does not let pages of other sites send it these headers (CORS): {', '.join(unusual)}."
    return "The server answers, but does not let pages of other sites read it (CORS)."


def _headers_to_send(headers: Iterable[tuple[str, str]], body: bytes) -> Any:
    sent, idle = page.Headers.new(), _THE_BROWSERS_OWN if body else (*_THE_BROWSERS_OWN, "content-type")
    for name, value in headers:
        if name.lower() not in idle:
            sent.append(name, value)
    return sent


async def request(
    url: str, method: str, headers: Iterable[tuple[str, str]], body: bytes, timeout: float | None
) -> Response:
    target, answer, only_reads = _reachable_form(url), None, method in ("GET", "HEAD")
    sent = _headers_to_send(headers, body)

    async def explain(error: Exception) -> OSError:
        if answer is not None:
            return ConnectionResetError(f"The download of {url} broke off. You may have gone offline.")
        return Unreachable(
            f"Could not fetch {url}. {await _likely_cause(target, sent.keys())}", url if only_reads else None
        )

    if body and only_reads:
        raise Unreachable(f"Could not fetch {url}. A browser cannot send a body with {method}.")
    transfer, content = Transfer(timeout, explain), page.Uint8Array.new(len(body))
    content.assign(body)
    answer = await transfer.start(
        target,
        method=method,
        headers=sent,
        body=content if body else None,
        **_AS_ON_A_DESKTOP,
    )
    received = {name: value for name, value in answer.headers.entries() if name not in _FRAMING}
    # Content-Length counts bytes that may have been compressed, and another origin's Content-Encoding is
    # hidden. So it is corrected for a small body, and is only a hint for a large one.
    length, size = received.get("content-length", ""), None
    if method != "HEAD" and length.isdecimal() and int(length) <= _READ_AHEAD_BYTES:
        whole = await transfer.peek_all()
        # The redirect that was skipped leads elsewhere for a file that Git LFS holds.
        if addresses.direct(url) != url and whole.startswith(b"version https://git-lfs"):
            large = target.replace(addresses.GITHUB_FILES, addresses.GITHUB_LARGE_FILES)
            return await request(large, method, headers, body, timeout)
        size = len(whole)
        received["content-length"] = str(size)
    elif answer.headers.has("content-encoding"):
        received.pop("content-length", None)
    reason = answer.statusText or _REASONS.get(answer.status, "")
    response = Response(url, answer.status, reason, received, transfer, size)
    response.redirected_to = answer.url if answer.redirected else None
    return response
