"""The data files that the site was built with. An address is a path under `data/`, or a URL that was copied."""

from ._fetch import copies, quietly
from ._fetch.response import Response, run
from ._fetch.web import allows_internet

__all__ = ["allows_internet", "has", "open", "read"]


def has(address: str) -> bool:
    return run(copies.find(address)) is not None


def open(address: str) -> Response:
    copy = run(copies.find(address))
    if copy is None:
        raise FileNotFoundError(f"This site was built without data/{address}.")
    return copies.respond(address, copy)


def read(address: str, progress: bool = True) -> bytes:
    with quietly(not progress), open(address) as response:
        return response.readall()
