"""Reads files out of a data set's archive, in one pass."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ._files import Contents


def _in_zip(archive: Any, names: Sequence[str]) -> Contents:
    with zipfile.ZipFile(archive if archive.seekable() else io.BytesIO(archive.read())) as files:
        for path in files.namelist():
            if (name := PurePosixPath(path).name) in names:
                yield name, files.read(path)


def _in_tar(archive: Any, names: Sequence[str]) -> Contents:
    with tarfile.open(fileobj=archive, mode="r|*") as tar:
        for member in tar:
            if (name := PurePosixPath(member.name).name) in names and (file := tar.extractfile(member)):
                yield name, file.read()


def members(archive: Any, path: Path, names: Sequence[str]) -> Contents:
    missing = set(names)
    try:
        with archive:
            for name, data in (_in_zip if path.suffix == ".zip" else _in_tar)(archive, names):
                missing.discard(name)
                yield name, data
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise RuntimeError(
            f"Dataset not found or corrupted. {path} is damaged or cut short ({error})."
        ) from None
    if missing:
        raise RuntimeError(f"Dataset not found or corrupted. {path} has no {min(missing)}.")
