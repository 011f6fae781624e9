"""The data files that the site was built with. `data/index.json` lists them as {path: size}."""

import functools
import json
import sys
from collections.abc import Iterator

from ._core.bridge import page, wait

_MEGABYTE = 1_000_000
_SHOWS_PROGRESS_FROM = 2 * _MEGABYTE
_PROGRESS_STEPS = 20


def _unreachable(path: str, reason: object) -> ConnectionError:
    return ConnectionError(
        f"Could not fetch data/{path} from this site ({reason}). If you are offline, connect and run the "
        "cell again: a file that has been fetched once stays available offline."
    )


def _chunks(path: str) -> Iterator[bytes]:
    site = getattr(page, "borchSiteUrl", None)
    if not site:
        raise FileNotFoundError(f"data/{path} is read from a borch-notebook site, and this page is not one.")
    try:
        response = wait(page.fetch(page.URL.new(f"data/{path}", site)))
        if response.ok:
            reader = response.body.getReader()
            while not (piece := wait(reader.read())).done:
                yield piece.value.to_bytes()
            return
    except Exception as error:
        raise _unreachable(path, error) from None
    if response.status == 404:
        raise FileNotFoundError(f"This site's server has no data/{path}. Was the whole built site uploaded?")
    raise _unreachable(path, f"HTTP status {response.status}")


@functools.cache
def _sizes() -> dict[str, int]:
    return json.loads(b"".join(_chunks("index.json")))


def _with_progress(chunks: Iterator[bytes], path: str, size: int) -> Iterator[bytes]:
    received, shown = 0, -1
    try:
        for chunk in chunks:
            received += len(chunk)
            if (step := received * _PROGRESS_STEPS // size) != shown:
                shown = step
                amount = f"{received / _MEGABYTE:.1f} of {size / _MEGABYTE:.1f} MB"
                print(f"\rFetching {path}: {amount}", end="", file=sys.stderr, flush=True)
            yield chunk
    finally:
        if received:
            print(file=sys.stderr)


def has(path: str) -> bool:
    """Whether the site was built with `data/<path>`."""
    return path in _sizes()


def read(path: str) -> bytes:
    """The contents of `data/<path>`."""
    if not has(path):
        raise FileNotFoundError(f"This site was built without data/{path}.")
    size, chunks = _sizes()[path], _chunks(path)
    contents = b"".join(_with_progress(chunks, path, size) if size >= _SHOWS_PROGRESS_FROM else chunks)
    if len(contents) != size:
        raise _unreachable(path, f"{len(contents):,} bytes arrived instead of {size:,}")
    return contents
