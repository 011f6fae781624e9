"""Zip files that are read in place, through paths such as `photos.zip/cats/1.jpg`."""

import os
import re
import unicodedata
import weakref
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from torch._zip_names import open_zip

MOST_ZIP_BYTES = 1_000_000_000
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_FILE_BYTES = 100_000_000
MOST_FILES = 200_000

_ENCRYPTED = 0x1


class Archive:
    """An open zip file that has passed the limits above. Nothing in it is ever written to disk.

    `encoding` is that of its names. With a `file`, `path` is only what to call it.
    """

    def __init__(self, path: str, encoding: str | None = None, file: IO[bytes] | None = None) -> None:
        self.path, self._encoding = path, encoding
        size = file.seek(0, os.SEEK_END) if file else os.path.getsize(path)
        self._check("its size", size, MOST_ZIP_BYTES, "bytes")
        try:
            self._zip, self.names = open_zip(file or path, encoding)
        except (zipfile.BadZipFile, NotImplementedError):
            raise ValueError(f"{path} is not a zip file, or its upload did not finish.") from None
        except UnicodeDecodeError as error:
            raise ValueError(f"The names in {path} are not in {encoding or error.encoding}.") from None
        members = self._zip.infolist()
        self._check("its list", len(members), MOST_FILES, "files")
        self._check("its unpacked size", sum(one.file_size for one in members), MOST_UNPACKED_BYTES, "bytes")
        self.members: dict[str, zipfile.ZipInfo] = {}
        for member in members:
            self._admit(unicodedata.normalize("NFC", member.filename.replace("\\", "/")), member)

    def _check(self, what: str, amount: int, limit: int, unit: str) -> None:
        if amount > limit:
            raise ValueError(
                f"{self.path} is too large for a browser tab: {what} is {amount:,} {unit}, "
                f"and the limit is {limit:,}. Use fewer or smaller photos."
            )

    def _admit(self, name: str, member: zipfile.ZipInfo) -> None:
        if re.match(r"/|[A-Za-z]:/", name) or ".." in name.split("/"):
            raise ValueError(f"{self.path} is refused: the path {name!r} leads outside of it.")
        if member.flag_bits & _ENCRYPTED:
            raise ValueError(f"{self.path} needs a password. Zip the photos again without one.")
        if name.endswith("/"):
            return
        self._check(name, member.file_size, MOST_FILE_BYTES, "bytes")
        name = "/".join(part for part in name.split("/") if part not in ("", "."))
        if self.members.setdefault(name, member) is not member:
            raise ValueError(f"{self.path} holds two files called {name!r}.")

    def read(self, name: str) -> bytes:
        if name not in self.members:
            raise FileNotFoundError(f"{self.path} has no file {name!r}.")
        try:
            with self._zip.open(self.members[name]) as file:
                # With a count, a member that understates its size is not unpacked past it.
                return file.read(self.members[name].file_size)
        except (zipfile.BadZipFile, NotImplementedError, EOFError, zlib.error) as error:
            raise ValueError(f"Cannot unpack {name} from {self.path}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return opened, (self.path, self._encoding)


_open_archives: weakref.WeakValueDictionary[str, Archive] = weakref.WeakValueDictionary()


def opened(path: str, encoding: str | None) -> Archive:
    """For as long as the result is held, paths into the zip are read through it."""
    _open_archives[os.path.abspath(path)] = archive = Archive(path, encoding)
    return archive


def split(path: str) -> tuple[str, str] | None:
    """The zip file that `path` is or leads into, and the rest of the path."""
    for match in re.finditer(r"\.zip(?=/|$)", path, re.IGNORECASE):
        outer, inner = path[: match.end()], path[match.end() :]
        if os.path.abspath(outer) in _open_archives or os.path.isfile(outer):
            return outer, unicodedata.normalize("NFC", inner.strip("/"))
    return None


def read_file(path: str | os.PathLike[str]) -> bytes:
    """The contents of a file, which may be inside a zip file."""
    outer, inner = split(os.fspath(path)) or ("", "")
    if not inner:
        return Path(path).read_bytes()
    return (_open_archives.get(os.path.abspath(outer)) or Archive(outer)).read(inner)
