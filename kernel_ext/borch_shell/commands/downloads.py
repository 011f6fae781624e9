"""wget and curl, on top of urllib, which knows the site's copies and shows progress."""

import contextlib
import itertools
import os
import re
import shutil
import urllib.parse
from collections.abc import Iterator
from typing import Any

from ..process import Failure, Process, Unsupported, command, reason
from ..streams import decoded


class _NetworkError(Exception):
    pass


class _Body:
    """Tells a failure of the network from one of the disk."""

    def __init__(self, response: Any) -> None:
        self._response = response
        self.status, self.headers, self.size = response.status, response.headers, 0

    def read(self, count: int = 2**20) -> bytes:
        with _on_the_network():
            data = self._response.read(count)
        self.size += len(data)
        return data


@contextlib.contextmanager
def _on_the_network() -> Iterator[None]:
    from http.client import HTTPException

    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        raise _NetworkError(reason(getattr(error, "reason", error))) from None


def _address(given: str) -> str:
    return urllib.parse.quote(given if "://" in given else f"http://{given}", safe="%/:=&?~#+!$,;'@()*[]")


@contextlib.contextmanager
def _fetching(process: Process, url: str, quiet: bool) -> Iterator[_Body]:
    # Imported here, so that `ls` does not wait for them.
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    from torch._fetch import quietly

    if not url.lower().startswith(("http://", "https://")):
        raise _NetworkError("a browser tab can fetch only http and https addresses")
    lines = (line.partition(":") for line in process.options.get("header", []))
    headers = {name.strip(): value.strip() for name, _, value in lines}
    with quietly(quiet):
        with _on_the_network():
            try:
                response = urlopen(
                    Request(url, headers=headers), timeout=process.options.number("T", 0) or None
                )
            except HTTPError as error:
                response = error
        with response:
            yield _Body(response)


def _wget_spellings(arguments: list[str]) -> list[str]:
    """Read as single letters, `-nc` would hold `-c`."""
    return [{"-nc": "--no-clobber", "-nv": "--no-verbose"}.get(word, word) for word in arguments]


def _wget_name(process: Process, url: str) -> str:
    parts = urllib.parse.urlsplit(url)
    name = urllib.parse.unquote(os.path.basename(parts.path))
    name = "index.html" if name in ("", ".", "..") else name
    name += f"?{urllib.parse.unquote(parts.query)}" if parts.query else ""
    path = os.path.join(
        process.options.value("P"), re.sub("[/\0]", lambda sign: f"%{ord(sign[0]):02X}", name)
    )
    if process.has("c", "N", "no-clobber"):
        return path
    numbered = (f"{path}.{number}" if number else path for number in itertools.count())
    return next(itertools.filterfalse(os.path.exists, numbered))


def _is_current(path: str, body: _Body) -> bool:
    from email.utils import parsedate_to_datetime

    if not os.path.exists(path) or not (modified := body.headers["Last-Modified"]):
        return False
    return parsedate_to_datetime(modified).timestamp() <= os.path.getmtime(path)


def _wget_one(process: Process, url: str, path: str) -> str:
    """Returns what there is to say about it."""
    if process.has("no-clobber") and os.path.exists(path):
        process.status = process.status or int(process.has("O"))
        return f"File ‘{path}’ already there; not retrieving."
    with _fetching(process, url, process.has("q") and not process.has("show-progress")) as body:
        if body.status >= 400:
            process.status = 8
            return f"{url}: ERROR {body.status}."
        if process.has("N") and _is_current(path, body):
            return f"File ‘{path}’ not modified on server. Omitting download."
        if process.has("P") and not process.has("O"):
            os.makedirs(process.options.value("P"), exist_ok=True)
        resuming = process.has("c") and os.path.isfile(path)
        with open(path if resuming else os.devnull, "rb") as begun, process.create(path) as file:
            shutil.copyfileobj(begun, file)
            while body.read(min(begun.tell() - body.size, 2**20)):
                pass
            shutil.copyfileobj(body, file)
        return f"‘{path}’ saved [{body.size}]"


@command(
    "wget",
    "O|output-document= P|directory-prefix= i|input-file= c|continue N|timestamping no-clobber q|quiet "
    "no-verbose show-progress header= T|timeout= no-check-certificate",
    rewrite=_wget_spellings,
)
def wget(process: Process) -> None:
    given = list(process.operands)
    for listing in process.options.get("i", []):
        with process.open(listing) as file:
            given += decoded(file.read()).removeprefix("\ufeff").split()
    if not given:
        raise Failure("missing URL")
    if len(given) > 1 and process.options.value("O", "-") != "-":
        raise Unsupported("wget: -O with several addresses is not supported in a browser tab")
    for url in map(_address, given):
        path = process.options.value("O") or _wget_name(process, url)
        before, process.status = process.status, 0
        try:
            outcome = _wget_one(process, url, path)
            # Unlike the real one, it tells of a failure even under -q: in a tab there is usually a remedy.
            if process.status > 1 or not process.has("q"):
                process.warn(outcome)
        except _NetworkError as error:
            process.complain(f"{url}: {error}", 4)
        except OSError as error:
            process.complain(f"{path}: {reason(error)}", 1 if process.has("O") else 3)
        process.status = min(filter(None, (before, process.status)), default=0)


def _curl_targets(process: Process, urls: list[str]) -> Iterator[str]:
    """Each -o or -O belongs to one address, in order."""
    names = iter(process.options.get("o", []))
    kinds = [kind for kind in process.options.order if kind in ("o", "O")]
    for url, kind in zip(urls, kinds + ["-"] * len(urls), strict=False):
        name = next(names) if kind == "o" else os.path.basename(urllib.parse.urlsplit(url).path)
        if kind == "O" and not name:
            raise Failure("(23) the address has no file name")
        yield "-" if "-" in (kind, name) else os.path.join(process.options.value("output-dir"), name)


@command(
    "curl",
    "o|output= O|remote-name L|location f|fail s|silent S|show-error #|progress-bar k|insecure header|H= "
    "create-dirs output-dir=",
    error_status=23,
)
def curl(process: Process) -> None:
    urls = list(map(_address, process.needs_operands()))
    if any(re.search(r"\{.*\}|\[\w+-\w+", url) for url in process.operands):
        raise Unsupported("curl: a range or a list in an address is not supported in a browser tab")
    for url, path in zip(urls, _curl_targets(process, urls), strict=True):
        process.status = 0
        try:
            with process.trying(path), _fetching(process, url, process.has("s")) as body:
                if body.status >= 400 and process.has("f"):
                    process.complain(f"(22) The requested URL returned error: {body.status}", 22)
                    continue
                if process.has("create-dirs"):
                    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                with process.create(path) as file:
                    shutil.copyfileobj(body, file)
        except _NetworkError as error:
            process.complain(f"(7) {url}: {error}", 7)
