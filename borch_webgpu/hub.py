"""Checkpoints by URL. The server must allow cross-origin requests, as for any fetch from a page."""

import hashlib
import os
import re
from typing import Any
from urllib.parse import urlparse

from . import serialization
from ._absent import absent
from ._core import bridge

__getattr__ = absent(
    __name__,
    "it runs code from GitHub, which a tab cannot fetch. Use torchvision.models, or upload the files.",
)

_chosen = {"folder": ""}


def get_dir() -> str:
    home = os.path.expanduser(os.environ.get("TORCH_HOME", "~/.cache/torch"))
    return _chosen["folder"] or os.path.join(home, "hub")


def set_dir(d: Any) -> None:
    _chosen["folder"] = os.path.expanduser(d)


def download_url_to_file(url: str, dst: str, hash_prefix: str | None = None, progress: bool = True) -> None:
    try:
        response = bridge.wait(bridge.page.fetch(url))
        data = bridge.wait(response.arrayBuffer()).to_bytes()
    except Exception as error:
        raise OSError(
            f"Could not fetch {url} ({error}). The tab may be offline, or the server may refuse "
            "requests from other sites: download the file yourself and upload it."
        ) from None
    if not response.ok:
        raise OSError(f"Could not fetch {url}: HTTP {response.status}")
    if hash_prefix and not (digest := hashlib.sha256(data).hexdigest()).startswith(hash_prefix):
        raise RuntimeError(f'invalid hash value (expected "{hash_prefix}", got "{digest}")')
    serialization._write_file(os.fspath(dst), memoryview(data))


def load_state_dict_from_url(
    url: str,
    model_dir: str | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    """Loads a checkpoint, which is downloaded unless `model_dir` has it."""
    folder = model_dir or os.path.join(get_dir(), "checkpoints")
    name = file_name or os.path.basename(urlparse(url).path)
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        digest = re.search(r"-([a-f0-9]+)\.", name) if check_hash else None
        download_url_to_file(url, path, digest[1] if digest else None)
    return serialization.load(path, map_location, weights_only=weights_only)
