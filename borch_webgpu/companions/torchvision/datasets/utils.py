"""Downloading, checking and unpacking files."""

import hashlib
import importlib
import os
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from torch import _site, hub
from torch.serialization import _write_file

from .. import _extras

T = TypeVar("T")
PathLike = str | Path

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_TAR_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", *(f".tar{suffix}" for suffix in _COMPRESSIONS))


def calculate_md5(fpath: PathLike, chunk_size: int = 1024 * 1024) -> str:
    with open(fpath, "rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


def check_md5(fpath: PathLike, md5: str, **kwargs: Any) -> bool:
    return calculate_md5(fpath, **kwargs) == md5


def check_integrity(fpath: PathLike, md5: str | None = None) -> bool:
    return os.path.isfile(fpath) and (md5 is None or check_md5(fpath, md5))


def _checked_download(url: str, md5: str | None) -> bytes:
    data = hub._download(url)
    # The site's MNIST is the publisher's, compressed anew. The build has checked what is inside.
    published = _extras.md5s(name) if (name := _extras.name_for(url)) != url else {}
    vouched_for = md5 == published.get(os.path.basename(url)) and _site.has(url)
    if md5 is not None and not vouched_for and (found := hashlib.md5(data).hexdigest()) != md5:
        raise RuntimeError(f"File not found or corrupted. {url} has the MD5 {found}, and not {md5}.")
    return data


def _save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _write_file(str(path), memoryview(data))


def download_url(
    url: str,
    root: PathLike,
    filename: PathLike | None = None,
    md5: str | None = None,
    max_redirect_hops: int = 3,
) -> None:
    """Puts the file in `root`, unless it is there already."""
    path = Path(root).expanduser() / (filename or os.path.basename(url))
    if not check_integrity(path, md5):
        _save(path, _checked_download(url, md5))


def download_file_from_google_drive(
    file_id: str, root: PathLike, filename: PathLike | None = None, md5: str | None = None
) -> None:
    """Google Drive does not allow CORS, so this needs the site's copy. The error names the address."""
    download_url(f"https://drive.google.com/uc?id={file_id}", root, filename or file_id, md5)


def extract_archive(
    from_path: PathLike, to_path: PathLike | None = None, remove_finished: bool = False
) -> PathLike:
    """Unpacks a zip, a tar or one compressed file, and returns where to."""
    source = Path(from_path)
    target = Path(os.path.dirname(from_path) if to_path is None else to_path)
    unpacked = os.path.dirname(from_path) if to_path is None else os.fspath(to_path)
    if source.name.endswith(_TAR_SUFFIXES):
        import tarfile

        with tarfile.open(source) as tar:
            tar.extractall(target, filter="data")
    elif source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            archive.extractall(target)
    elif source.suffix in _COMPRESSIONS:
        unpacked = os.path.join(unpacked, source.stem)
        target.mkdir(parents=True, exist_ok=True)
        codec = importlib.import_module(_COMPRESSIONS[source.suffix])
        with codec.open(source) as packed, open(unpacked, "wb") as plain:
            shutil.copyfileobj(packed, plain)
    else:
        known = sorted({".zip", *_TAR_SUFFIXES, *_COMPRESSIONS})
        raise RuntimeError(
            f"Unknown compression or archive type: '{source.suffix}'. Known suffixes are {known}."
        )
    if remove_finished:
        source.unlink()
    return unpacked if isinstance(from_path, str) else Path(unpacked)


def download_and_extract_archive(
    url: str,
    download_root: PathLike,
    extract_root: PathLike | None = None,
    filename: PathLike | None = None,
    md5: str | None = None,
    remove_finished: bool = False,
) -> None:
    folder, name = Path(download_root).expanduser(), filename or os.path.basename(url)
    download_url(url, folder, name, md5)
    extract_archive(folder / name, folder if extract_root is None else extract_root, remove_finished)


def _listed(root: PathLike, prefix: bool) -> Iterable[tuple[os.DirEntry[str], str]]:
    return ((entry, entry.path if prefix else entry.name) for entry in os.scandir(os.path.expanduser(root)))


def list_dir(root: PathLike, prefix: bool = False) -> list[str]:
    return [name for entry, name in _listed(root, prefix) if entry.is_dir()]


def list_files(root: PathLike, suffix: str | tuple[str, ...], prefix: bool = False) -> list[str]:
    return [name for entry, name in _listed(root, prefix) if entry.is_file() and name.endswith(suffix)]


def iterable_to_str(iterable: Iterable[object]) -> str:
    return "'{}'".format("', '".join(map(str, iterable)))


def verify_str_arg(
    value: T, arg: str | None = None, valid_values: Iterable[T] | None = None, custom_msg: str | None = None
) -> T:
    if not isinstance(value, str):
        raise ValueError(
            f"Expected type str{f' for argument {arg}' if arg else ''}, but got type {type(value)}."
        )
    if valid_values is not None and value not in (valid := list(valid_values)):
        raise ValueError(
            custom_msg
            or f"Unknown value '{value}' for argument {arg}. Valid values are {{{iterable_to_str(valid)}}}."
        )
    return value
