"""A site's `data/` folder, and its index from address to file, which is how the kernel knows what the site has."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import downloads, media_types
from .errors import UsageError

# Static hosts cap a file's size, some at 25 MiB.
PART_BYTES = 25_000_000
INDEX = "index.json"
_PATH = re.compile(r"(\.{0,2}|~|[A-Za-z]:)[/\\]")


def read_index(data_dir: Path) -> dict[str, Any]:
    index = data_dir / INDEX
    return json.loads(index.read_text(encoding="utf-8")) if index.exists() else {}


def _write_index(data_dir: Path, index: dict[str, Any]) -> None:
    data_dir.mkdir(parents=True, exist_ok=True)
    (data_dir / INDEX).write_text(json.dumps(index, separators=(",", ":")), encoding="utf-8")


def _usual_headers(name: str) -> dict[str, str]:
    kind = media_types.of(name)
    return {"content-type": f"{kind}; charset=utf-8" if kind.startswith("text/") else kind}


def put(
    file: Path, data_dir: Path, path: str, addresses: Sequence[str], headers: Mapping[str, str] | None = None
) -> None:
    """Copies `file` to `data/<path>`, in parts if it is large, as what each of `addresses` holds."""
    size = file.stat().st_size
    count = -(-size // PART_BYTES)
    parts = [f"{path}.part{number + 1}" for number in range(count)] if count > 1 else [path]
    (data_dir / path).parent.mkdir(parents=True, exist_ok=True)
    with file.open("rb") as whole:
        for part in parts:
            (data_dir / part).write_bytes(whole.read(PART_BYTES))
    entry = {"parts": parts, "size": size, "headers": headers or _usual_headers(urlsplit(addresses[0]).path)}
    _write_index(data_dir, read_index(data_dir) | dict.fromkeys(addresses, entry))


def list_the_rest(data_dir: Path, addresses: Mapping[str, Sequence[str]]) -> None:
    """Lists each file that `put` did not write under its path, and under any `addresses` for that path."""
    index, rest = read_index(data_dir), dict[str, Any]()
    known = {INDEX, *(part for entry in index.values() for part in entry["parts"])}
    for file in sorted(data_dir.rglob("*")):
        if file.is_file() and (path := file.relative_to(data_dir).as_posix()) not in known:
            entry = {"parts": [path], "size": file.stat().st_size, "headers": _usual_headers(path)}
            rest |= dict.fromkeys([path, *addresses.get(path, ())], entry)
    _write_index(data_dir, rest | index)


def split(extra: str) -> tuple[str, Path | None]:
    """`URL` or `URL=FILE`. The first `=` in each of a query's fields is the URL's own, as is one before no file."""
    signs = [sign.start() for sign in re.finditer("=", extra)]
    candidates = [(extra[:at], extra[at + 1 :]) for at in signs if not re.search(r"[?&][^=&]*$", extra[:at])]
    for url, path in candidates:
        if os.path.isfile(os.path.expanduser(path)):
            return url, Path(path).expanduser()
    for url, path in candidates:
        # A server would often answer for the whole text, and with the wrong file.
        is_in_query = "?" in url and re.fullmatch(r"[^&=]*\.\w+", path)
        if _PATH.match(path) or re.search(r"//.*/.*\.\w+$", url) or is_in_query:
            raise UsageError(
                f"--with {extra}: there is no file {path}. If that `=` is part of the address, write it as %3D."
            )
    return extra, None


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError as error:
        raise UsageError(f"--with {url}: that is not an address ({error}).") from None
    if not parts.hostname:
        raise UsageError(f"--with {url}: that address has no host.")
    if parts.username is not None:
        raise UsageError(
            f"--with: an address at {parts.hostname} holds a password, which the site would publish."
        )


def add(extra: str, data_dir: Path) -> None:
    """Copies `URL` or `URL=FILE` into the site."""
    url, file = split(extra)
    _check(url)
    headers = None
    if file is None:
        try:
            file, headers = downloads.fetch_latest(url)
        except downloads.DownloadError as error:
            raise UsageError(
                f"{error} Download it some other way, and name the file: --with URL=FILE"
            ) from None
    with file.open("rb") as contents:
        digest = hashlib.file_digest(contents, "sha256").hexdigest()
    # With its own extension, a host might unpack or rewrite it, or show it as a page of the site.
    put(file, data_dir, f"copies/{digest[:24]}.bin", [url], headers)
