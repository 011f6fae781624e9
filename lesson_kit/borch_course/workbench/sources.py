"""Lists the files in what the user gave: zips, folders and single files."""

import functools
import io
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from torch._zip_names import Names
from torchvision._archive import MOST_ZIP_BYTES, Archive
from torchvision._layout import is_clutter

from ..language import say
from .blobs import BlobReader
from .work import Problem


class File(NamedTuple):
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size or -1)


class Listing(NamedTuple):
    title: str
    files: list[File]
    names: Names | None
    """Of a zip whose names could be in more than one encoding."""


def _parts(path: str) -> tuple[str, ...]:
    """Composed, since macOS spells Korean and accents apart."""
    return tuple(filter(None, unicodedata.normalize("NFC", path).split("/")))


def _open_blob(blob: Any) -> IO[bytes]:
    return io.BufferedReader(BlobReader(blob))


def _open_path(path: Path) -> IO[bytes]:
    return path.open("rb")


def dropped(entries: Any) -> list[File]:
    """`entries` come from the page, each with a `path` and the browser's `file`."""
    return [File(_parts(one.path), one.file.size, functools.partial(_open_blob, one.file)) for one in entries]


def on_drive(given: str) -> list[File]:
    root = Path(given).absolute()
    if not root.exists():
        raise Problem(say("There is no zip or folder called {name} beside this notebook.", name=given))
    paths = [path for path in root.rglob("*") if path.is_file()] if root.is_dir() else [root]
    return [
        File(
            _parts(path.relative_to(root.parent).as_posix()),
            path.stat().st_size,
            functools.partial(_open_path, path),
        )
        for path in paths
    ]


def _archive(file: File, encoding: str | None) -> Archive:
    if file.size > MOST_ZIP_BYTES:
        raise Problem(say("{name} is larger than 1 GB. Use fewer or smaller photos.", name=file.name))
    if not zipfile.is_zipfile(content := file.open()):
        raise Problem(say("{name} is not a zip file, or it is cut short.", name=file.name))
    try:
        return Archive(file.name, encoding, content)
    except ValueError as error:
        raise Problem(say("The zip cannot be opened. {cause}", cause=error)) from None


def _open_member(archive: Archive, name: str) -> IO[bytes]:
    return io.BytesIO(archive.read(name))


def _members(archive: Archive, folder: tuple[str, ...]) -> Iterator[File]:
    for name, member in archive.members.items():
        yield File(folder + _parts(name), member.file_size, functools.partial(_open_member, archive, name))


def unpacked(given: list[File], encoding: str | None) -> Listing:
    """Of several zips, each counts as a folder, so that `cats.zip` and `dogs.zip` are two classes."""
    files: list[File] = []
    names = None
    for file in given:
        if len(file.parts) == 1 and file.name.lower().endswith(".zip"):
            archive = _archive(file, encoding)
            files += _members(archive, (Path(file.name).stem,) if len(given) > 1 else ())
            names = archive.names if len(archive.names.readings) > 1 else names
        else:
            files.append(file)
    title = ", ".join([*dict.fromkeys(file.parts[0] for file in given)][:3])
    kept = [file for file in files if not any(map(is_clutter, file.parts))]
    return Listing(title, sorted(kept, key=lambda file: file.parts), names)
