"""The builder's one downloader, with hashes, progress and a cache."""

import gzip
import hashlib
import http.client
import json
import shutil
import ssl
import string
import time
import urllib.error
import urllib.parse
import urllib.request
import zlib
from collections.abc import Mapping
from pathlib import Path

import truststore

from . import cache
from .errors import UsageError, note

_BYTES_A_NOTE = 20_000_000
_SHORTEST_DIGEST = 8
_FRESH_SECONDS = 24 * 60 * 60
# The headers that a server marks a version with, and those that ask whether it still holds.
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_KEPT_HEADERS = ("content-type", "content-disposition", *_VALIDATORS)


class DownloadError(UsageError):
    """The file did not arrive. A file that arrives with a wrong hash is a plain `UsageError`."""

    status: int | None = None
    """The server's answer, if there was one."""


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def has_hash(path: Path, expected: str) -> bool:
    """`expected` is `algorithm:digest`. The names of PyTorch's checkpoints hold only the digest's start.

    The algorithm `git` is the name that Git gives a file's contents.
    """
    algorithm, _, digest = expected.partition(":")
    hasher = (
        hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    )
    with path.open("rb") as file:
        actual = hashlib.file_digest(file, lambda: hasher).hexdigest()
    return len(digest) >= _SHORTEST_DIGEST and actual.startswith(digest)


def cached(expected: str) -> Path:
    """Where the file with this hash is kept, whether or not it is there yet."""
    return cache.folder("downloads") / expected.replace(":", "-")


def _decode(file: Path, encoding: str, url: str) -> None:
    """Undoes `Content-Encoding`, which some servers apply unasked."""
    if encoding in ("", "identity"):
        return
    if encoding not in ("gzip", "x-gzip"):
        raise ValueError(f"it came in the encoding {encoding}, which the builder cannot undo")
    with gzip.open(file) as inside:
        is_packed_twice = inside.read(2) == b"\x1f\x8b"
    # Others send that header with a `.gz` file as it is, and its hash is of the packed bytes.
    if is_packed_twice or not urllib.parse.urlsplit(url).path.lower().endswith((".gz", ".tgz")):
        with cache.entry(file) as decoded, gzip.open(file) as inside, decoded.open("wb") as plain:
            shutil.copyfileobj(inside, plain)


def _receive(
    url: str, target: Path, patience: float, headers: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Returns the response's headers."""
    try:
        # Many hosts refuse urllib's own name.
        request = urllib.request.Request(
            urllib.parse.quote(url, safe=string.punctuation),
            headers={"User-Agent": "borch-notebook", **(headers or {})},
        )
        # The Python that python.org makes for macOS comes with no certificates of its own.
        trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        with (
            urllib.request.urlopen(request, timeout=patience, context=trust) as response,
            target.open("wb") as file,
        ):
            while chunk := response.read(_BYTES_A_NOTE):
                file.write(chunk)
                if len(chunk) == _BYTES_A_NOTE:
                    note(f"  {file.tell() / 1e6:.0f} MB")
            # `read` takes a connection that was cut for the end of the file.
            if getattr(response, "length", None):
                raise ConnectionError(f"it broke off after {file.tell():,} bytes")
        _decode(target, response.headers.get("Content-Encoding", "").strip().lower(), url)
        return {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
    except (OSError, ValueError, EOFError, zlib.error, http.client.HTTPException) as error:
        failure = DownloadError(f"Could not fetch {url} ({error}).")
        failure.status = error.code if isinstance(error, urllib.error.HTTPError) else None
        raise failure from None


def fetch(url: str, expected: str, patience: float = 300) -> Path:
    """A file in the cache, to be read and not moved. `patience` is how many seconds of silence are a failure."""
    target = cached(expected)
    if not target.exists():
        note(f"Fetching {url}")
        with cache.entry(target) as partial:
            _receive(url, partial, patience)
            if not has_hash(partial, expected):
                raise UsageError(f"{url} is not the file that was expected: its hash is not {expected}.")
    return target


def fetch_latest(url: str, patience: float = 60) -> tuple[Path, dict[str, str]]:
    """Like `fetch`, for a file with no known hash, and with its headers.

    The server is asked whether the cached copy still holds. Where it could not tell, a copy holds for a day.
    """
    target = cache.folder("downloads") / f"url-{hashlib.sha256(url.encode()).hexdigest()}"
    record = target.with_suffix(".json")
    is_cached = target.exists() and record.exists()
    headers = json.loads(record.read_text(encoding="utf-8")) if is_cached else {}
    conditions = {asking: headers[name] for name, asking in _VALIDATORS.items() if name in headers}
    if is_cached and not conditions and time.time() - target.stat().st_mtime < _FRESH_SECONDS:
        return target, headers
    note(f"{'Checking' if conditions else 'Fetching'} {url}")
    try:
        # The record comes last, so that a new one never vouches for an old file.
        with cache.entry(record) as new_record, cache.entry(target) as partial:
            headers = _receive(url, partial, patience, conditions)
            new_record.write_text(json.dumps(headers), encoding="utf-8")
    except DownloadError as error:
        if not is_cached or error.status in (http.HTTPStatus.NOT_FOUND, http.HTTPStatus.GONE):
            raise
        if error.status != http.HTTPStatus.NOT_MODIFIED:
            note(
                f"{error} Using the copy of {time.strftime('%Y-%m-%d', time.localtime(target.stat().st_mtime))}."
            )
    return target, headers
