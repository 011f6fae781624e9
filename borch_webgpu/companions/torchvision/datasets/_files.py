"""Finds a published data set's files: the user's own under `root`, else the site's, else the publisher's.

The site's are read in place. Writing them out would put them in the student's storage and in every backup.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import URLError

from torch import _site

from .. import _extras
from .utils import _checked_download, _save

Contents = Iterator[tuple[str, bytes]]

# The folders that `download=True` would have filled by now.
_asked_for: set[Path] = set()


@dataclass(frozen=True)
class Download:
    """A file that is published at each of `urls`, and that torchvision keeps at `path`."""

    urls: Sequence[str]
    md5: str | None
    path: Path

    def on_site(self) -> str | None:
        return next(filter(_site.has, self.urls), None)

    def fetch(self, title: str) -> bytes:
        problems = []
        for url in [copy] if (copy := self.on_site()) else self.urls:
            try:
                return _checked_download(url, self.md5)
            except (URLError, RuntimeError) as problem:
                problems.append(problem)
        raise _extras.unavailable(title, _extras.name_for(self.urls[0]), problems[0])


def _members(archive: Any, path: Path, names: Sequence[str]) -> Contents:
    # Importing tarfile would delay a first result, which needs no archive.
    from ._members import members

    return members(archive, path, names)


@dataclass(frozen=True)
class Files:
    """A data set's files, which torchvision looks for in `folder`. Either each is a download, or all are in one."""

    title: str
    root: Path
    folder: Path
    downloads: Sequence[Download] = ()
    archive: Download | None = None

    def own(self, name: str) -> Path | None:
        return next(filter(Path.is_file, (self.folder / name.removesuffix(".gz"), self.folder / name)), None)

    def read(self, names: Sequence[str], download: bool) -> Contents:
        """Each name with its contents, in any order. A `.gz` file may come unpacked."""
        if download:
            _asked_for.add(self.folder.absolute())
        if (contents := self._from_root(names)) is not None:
            return contents
        if not download and self.folder.absolute() not in _asked_for:
            self._refuse_to_stand_in(names)
        if (contents := self._from_site(names)) is not None:
            if self.folder.absolute() not in _asked_for:
                print(f"{self.folder} has no {self.title}, so this site's copy is used.", file=sys.stderr)
            return contents
        if not download:
            extra = _extras.name_for((self.archive or self.downloads[0]).urls[0])
            raise _extras.unavailable(
                self.title, extra, "Dataset not found. You can use download=True to download it"
            )
        self._download()
        return self.read(names, False)

    def _from_root(self, names: Sequence[str]) -> Contents | None:
        found = {name: path for name in names if (path := self.own(name))}
        if len(found) == len(names):
            return ((name, path.read_bytes()) for name, path in found.items())
        if found:
            raise RuntimeError(
                f"Dataset not found or corrupted. {self.folder} has {next(iter(found.values())).name}, but no "
                f"{min(set(names) - set(found))}. Add what is missing, or name another root."
            )
        if self.archive and self.archive.path.is_file():
            return _members(self.archive.path.open("rb"), self.archive.path, names)
        return None

    def _refuse_to_stand_in(self, names: Sequence[str]) -> None:
        """Raises where the user seems to have files of their own, but not where torchvision looks."""
        spellings = {spelling for name in names for spelling in (name, name.removesuffix(".gz"))}
        nearby = [*self.root.glob("*"), *self.root.glob("raw/*"), *self.folder.parent.glob("*")]
        strays = [path for path in nearby if path.name in spellings and path.is_file()]
        if self.folder != self.root:
            strays += self.folder.glob("[!.]*")
        if strays:
            raise RuntimeError(
                f"Dataset not found. There is {strays[0]}, but no {self.folder / names[0].removesuffix('.gz')}. "
                f"Put your files there, or use download=True for the published {self.title}."
            )

    def _from_site(self, names: Sequence[str]) -> Contents | None:
        if self.archive is None:
            urls = {one.path.name: url for one in self.downloads if (url := one.on_site())}
        elif url := self.archive.on_site():
            return _members(_site.open(url), Path(self.archive.path.name), names)
        else:
            # `--with NAME` unpacks the archive, so that the test set does not cost the whole download.
            inside = {name: f"{self.archive.urls[0]}/{name}" for name in names}
            urls = {name: url for name, url in inside.items() if _site.has(url)}
        if not all(name in urls for name in names):
            return None
        return ((name, _site.read(urls[name])) for name in names)

    def _download(self) -> None:
        """Saves nothing until all is here, since a part of a data set is an error."""
        wanted = (
            [self.archive] if self.archive else [one for one in self.downloads if not self.own(one.path.name)]
        )
        for path, data in [(one.path, one.fetch(self.title)) for one in wanted]:
            _save(path, data)
