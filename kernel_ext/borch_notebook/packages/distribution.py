"""Compiled packages: from Pyodide's distribution, or where that is out of reach from their sources."""

import os
import shutil
from pathlib import Path

from .. import cache, downloads
from ..errors import UsageError, note
from . import runtime, source

PUBLISHED_AT = "https://cdn.jsdelivr.net/pyodide/v314.0.8/full/"
SECONDS_TO_ANSWER = 6
SOURCE = "source"


class Distribution:
    """`place` is a URL, a folder or `source`. With none, it is the published one for as long as that answers."""

    def __init__(self, place: str | None) -> None:
        self.place = place or os.environ.get("BORCH_PYODIDE_DIST") or None

    def wheel(self, name: str) -> Path | None:
        """None if it has to be compiled, which takes minutes and so is left until all else is found."""
        entry = runtime.stock()[name]
        expected = f"sha256:{entry['sha256']}"
        if self.place is None:
            try:
                return _named(
                    downloads.fetch(PUBLISHED_AT + entry["file_name"], expected, SECONDS_TO_ANSWER), entry
                )
            except downloads.DownloadError as error:
                note(f"{error} Pyodide's distribution is out of reach, so the build turns to source.")
                self.place = SOURCE
        if self.place != SOURCE:
            return _from_mirror(self.place, entry, expected)
        if name not in source.RECIPES:
            raise UsageError(
                f"{name} {entry['version']} comes only from Pyodide's distribution, and cannot be built here. "
                "Name a copy of that distribution with --pyodide-dist URL or --pyodide-dist FOLDER."
            )
        return None


def _named(download: Path, entry: runtime.Entry) -> Path:
    """A wheel's name says what it is."""
    target = cache.folder("distribution") / entry["sha256"][:16] / entry["file_name"]
    if not target.exists():
        with cache.entry(target) as partial:
            shutil.copyfile(download, partial)
    return target


def _from_mirror(place: str, entry: runtime.Entry, expected: str) -> Path:
    advice = "--pyodide-dist takes the URL or the folder of a copy of Pyodide's distribution, or `source`."
    if downloads.is_url(place):
        try:
            return _named(downloads.fetch(f"{place.rstrip('/')}/{entry['file_name']}", expected, 60), entry)
        except downloads.DownloadError as error:
            raise UsageError(f"{error} {advice}") from None
    file = Path(place).expanduser() / entry["file_name"]
    if not file.is_file():
        raise UsageError(f"{place} has no {file.name}. {advice}")
    if not downloads.has_hash(file, expected):
        raise UsageError(f"{file} is not the file that was expected: its hash is not {expected}.")
    return file
