"""The data files that the site was built with."""

from ._fetch import copies, quietly
from ._fetch.response import run
from ._fetch.web import allows_internet

__all__ = ["allows_internet", "has", "read"]


def has(address: str) -> bool:
    """Whether the site has `data/<address>`, or a copy of that URL."""
    return run(copies.find(address)) is not None


def read(path: str, progress: bool = True) -> bytes:
    """The contents of `data/<path>`."""
    copy = run(copies.find(path))
    if copy is None:
        raise FileNotFoundError(f"This site was built without data/{path}.")
    with quietly(not progress), copies.respond(path, copy) as response:
        return response.readall()
