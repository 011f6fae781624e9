"""Checkpoints by URL."""

import hashlib
import os
import re
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlparse

from . import serialization
from ._absent import absent
from ._fetch import fetch, quietly

__getattr__ = absent(__name__)

HASH_REGEX = re.compile(r"-([a-f0-9]+)\.")

_chosen = {"folder": ""}


def _get_torch_home() -> str:
    return os.path.expanduser(os.environ.get("TORCH_HOME", "~/.cache/torch"))


def get_dir() -> str:
    return _chosen["folder"] or os.path.join(_get_torch_home(), "hub")


def set_dir(d: Any) -> None:
    _chosen["folder"] = os.path.expanduser(d)


def _download(url: str, progress: bool = True) -> bytes:
    """Fails as urllib does, which is what PyTorch downloads with."""
    if urlparse(url).scheme not in ("http", "https"):
        from urllib.request import urlopen

        with urlopen(url) as local:
            return local.read()
    try:
        with quietly(not progress), fetch(url) as response:
            if response.status >= 300:
                raise HTTPError(url, response.status, response.reason, response.headers, None)  # type: ignore[arg-type]
            return response.readall()
    except ConnectionError as error:
        raise URLError(error) from None


def download_url_to_file(url: str, dst: str, hash_prefix: str | None = None, progress: bool = True) -> None:
    data = _download(url, progress)
    if hash_prefix and not (digest := hashlib.sha256(data).hexdigest()).startswith(hash_prefix):
        raise RuntimeError(f'invalid hash value (expected "{hash_prefix}", got "{digest}")')
    serialization._write_file(os.path.expanduser(dst), memoryview(data))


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
        digest = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, digest[1] if digest else None, progress)
    return serialization.load(path, map_location, weights_only=weights_only)
