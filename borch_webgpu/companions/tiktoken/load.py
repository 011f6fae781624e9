"""Files of ranks: a line for each token, in base 64, with its rank."""

import base64
import hashlib
import os
from pathlib import Path

from torch._fetch import fetch


def read_file(blobpath: str) -> bytes:
    if "://" not in blobpath:
        return Path(blobpath).read_bytes()
    with fetch(blobpath) as response:
        if response.status != 200:
            raise OSError(f"Could not fetch {blobpath}: HTTP status {response.status}")
        return response.read()


def read_file_cached(blobpath: str, expected_hash: str | None = None) -> bytes:
    """The cache is the browser's."""
    content = read_file(blobpath)
    if expected_hash and hashlib.sha256(content).hexdigest() != expected_hash:
        raise ValueError(f"Hash mismatch for data downloaded from {blobpath} (expected {expected_hash}).")
    return content


def load_tiktoken_bpe(
    tiktoken_bpe_file: str | os.PathLike[str], expected_hash: str | None = None
) -> dict[bytes, int]:
    lines = read_file_cached(os.fspath(tiktoken_bpe_file), expected_hash).splitlines()
    try:
        return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, filter(None, lines))}
    except ValueError as error:
        raise ValueError(
            f"Error parsing {tiktoken_bpe_file}, whose lines must be a token and a rank"
        ) from error
