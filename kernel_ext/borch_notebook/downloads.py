"""The builder's one downloader, with hashes, progress and a cache."""

import hashlib
import http.client
import urllib.error
import urllib.request
from pathlib import Path

from . import cache
from .errors import UsageError, note

_BYTES_A_NOTE = 20_000_000


class DownloadError(UsageError):
    """The file did not arrive. A file that arrives with a wrong hash is a plain `UsageError`."""


def has_hash(path: Path, expected: str) -> bool:
    """`expected` is `algorithm:digest`."""
    algorithm, _, digest = expected.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digest


def cached(expected: str) -> Path:
    """Where the file with this hash is kept, whether or not it is there yet."""
    return cache.folder("downloads") / expected.replace(":", "-")


def _receive(url: str, target: Path, patience: float) -> None:
    try:
        with urllib.request.urlopen(url, timeout=patience) as response, target.open("wb") as file:
            while chunk := response.read(_BYTES_A_NOTE):
                file.write(chunk)
                if len(chunk) == _BYTES_A_NOTE:
                    note(f"  {file.tell() / 1e6:.0f} MB")
    except (OSError, http.client.HTTPException) as error:
        raise DownloadError(f"Could not fetch {url} ({error}).") from None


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
