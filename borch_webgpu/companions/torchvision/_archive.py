"""Zip files that are read in place, through paths such as `photos.zip/cats/1.jpg`."""

import os
import re
import unicodedata
import weakref
import zipfile
import zlib
from pathlib import Path
from typing import Any

MOST_ZIP_BYTES = 1_000_000_000
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_FILE_BYTES = 100_000_000
MOST_FILES = 200_000

_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800


def _name_of(member: zipfile.ZipInfo) -> str:
    """Without saying so, macOS writes names in UTF-8 and Korean Windows in its own code page."""
    name = member.filename
    if not member.flag_bits & _NAMED_IN_UTF8:
        for encoding in ("utf-8", "cp949"):
            try:
                name = name.encode("cp437").decode(encoding)
                break
            except UnicodeError:
                continue
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


class Archive:
    """An open zip file that has passed the limits above. Nothing in it is ever written to disk."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._check("its size", os.path.getsize(path), MOST_ZIP_BYTES, "bytes")
        try:
            self._zip = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
            raise ValueError(f"{path} is not a zip file, or its upload did not finish.") from None
        members = self._zip.infolist()
        self._check("its list", len(members), MOST_FILES, "files")
        self._check("its unpacked size", sum(one.file_size for one in members), MOST_UNPACKED_BYTES, "bytes")
        self.members: dict[str, zipfile.ZipInfo] = {}
        for member in members:
            self._admit(_name_of(member), member)
        _open_archives[os.path.abspath(path)] = self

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
        return Archive, (self.path,)


_open_archives: weakref.WeakValueDictionary[str, Archive] = weakref.WeakValueDictionary()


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
