"""What a request to the Hub is about."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from huggingface_hub import constants

_NAME = r"(?P<name>[^/]+?(?:/[^/]+)??)"
_FILE = re.compile(
    rf"/(?:(?P<kind>dataset|space)s/)?{_NAME}/(?P<asks>resolve)/(?P<revision>[^/]+)/(?P<path>.+)"
)
_API = re.compile(
    rf"/api/(?P<kind>model|dataset|space)s/{_NAME}(?:/(?P<asks>revision|tree)/(?P<revision>[^/]+)(?:/(?P<path>.*))?)?"
)


class Address(NamedTuple):
    asks: str
    """`resolve` for a file, `tree` for a folder's listing, and `revision` for the repository's description."""
    kind: str
    name: str
    revision: str
    path: str

    @classmethod
    def of(cls, url: str) -> "Address | None":
        route = url.removeprefix(constants.ENDPOINT).partition("?")[0]
        if not (found := _FILE.fullmatch(route) or _API.fullmatch(route)):
            return None
        usual = cls("revision", "model", "", "main", "")
        return usual._replace(**{field: unquote(text) for field, text in found.groupdict().items() if text})

    @property
    def url(self) -> str:
        rest = f"{self.name}/{self.asks}/{quote(self.revision, safe='')}/{quote(self.path)}".removesuffix("/")
        if self.asks != "resolve":
            return f"{constants.ENDPOINT}/api/{self.kind}s/{rest}"
        return f"{constants.ENDPOINT}/{'' if self.kind == 'model' else f'{self.kind}s/'}{rest}"

    @property
    def folder(self) -> str:
        return folder_of(self.path)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]
