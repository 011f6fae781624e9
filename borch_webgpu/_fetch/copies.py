"""The site's files. `data/index.json` lists each under its path, and under the addresses that it is a copy of."""

import json
from typing import TypedDict
from urllib.parse import quote

from .._core.bridge import page
from .addresses import identity
from .response import Response, Transfer


class Copy(TypedDict):
    parts: list[str]
    size: int
    headers: dict[str, str]


_index: dict[object, Copy] = {}


def _unreachable(path: str, reason: object) -> ConnectionError:
    return ConnectionError(
        f"Could not fetch data/{path} from this site ({reason}). If you are offline, connect and run the "
        "cell again: a file that has been fetched once stays available offline."
    )


async def _start(path: str) -> Transfer:
    async def explain(error: Exception) -> OSError:
        return _unreachable(path, error)

    transfer = Transfer(None, explain)
    answer = await transfer.start(f"{page.borchSiteUrl}data/{quote(path)}")
    if answer.status == 404:
        raise ConnectionError(f"This site's server has no data/{path}. Was the whole built site uploaded?")
    if not answer.ok:
        raise _unreachable(path, f"HTTP status {answer.status}")
    return transfer


class _Parts:
    """The parts of one file, one after the other."""

    def __init__(self, paths: list[str], size: int) -> None:
        self._paths, self._size = paths, size
        self._waiting, self._received = iter(paths), 0
        self._transfer: Transfer | None = None

    async def next_chunk(self) -> bytes:
        while not (self._transfer and (chunk := await self._transfer.next_chunk())):
            if (path := next(self._waiting, None)) is None:
                chunk = b""
                break
            self._transfer = await _start(path)
        self._received += len(chunk)
        if self._received > self._size or (not chunk and self._received < self._size):
            raise _unreachable(self._paths[0], f"{self._received:,} bytes arrived instead of {self._size:,}")
        return chunk

    def abort(self) -> None:
        if self._transfer:
            self._transfer.abort()


async def find(address: str) -> Copy | None:
    """`address` is a URL, or a path under `data/`."""
    if not _index and hasattr(page, "borchSiteUrl"):
        listed = json.loads(await (await _start("index.json")).peek_all())
        _index.update({identity(name): copy for name, copy in listed.items()})
    return _index.get(identity(address))


def respond(address: str, copy: Copy, method: str = "GET") -> Response:
    headers = {**copy["headers"], "content-length": str(copy["size"])}
    body = _Parts(copy["parts"], copy["size"]) if method == "GET" else _Parts([], 0)
    return Response(address, 200, "OK", headers, body, copy["size"])
