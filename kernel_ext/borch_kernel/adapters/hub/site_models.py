"""The models that `--with hf:` has put on the site, each with what the Hub said of it then."""

import functools
import json
from dataclasses import dataclass
from typing import Any

from torch import _site
from torch._fetch import Response

from .addresses import Address, folder_of

Entry = dict[str, Any]
"""A file or folder, as the Hub lists one."""


@dataclass(frozen=True)
class SiteModel:
    info: dict[str, Any]
    files: list[Entry]
    left_out: list[str]

    def listing(self, folder: str, recursive: bool = False) -> list[Entry]:
        prefix = f"{folder}/" if folder else ""
        below = [entry for entry in self.files if entry["path"].startswith(prefix)]
        return below if recursive else [entry for entry in below if folder_of(entry["path"]) == folder]

    def open(self, path: str) -> Response:
        return _site.open(f"https://huggingface.co/{self.info['id']}/resolve/{self.info['sha']}/{path}")


@functools.cache
def named(name: str) -> SiteModel | None:
    address = f"hf/{name.lower()}"
    return SiteModel(**json.loads(_site.read(address))) if _site.has(address) else None


def answering(address: Address) -> SiteModel | None:
    """Another revision, or a file that the build left out, is the Hub's to give."""
    model = named(address.name) if address.kind == "model" else None
    if model is None or (address.asks == "resolve" and address.path in model.left_out):
        return None
    is_its_commit = len(address.revision) >= 7 and model.info["sha"].startswith(address.revision)
    return model if address.revision == "main" or is_its_commit else None
