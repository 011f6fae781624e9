"""The files that a site opens with."""

import hashlib
import json
import os
import shutil
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .errors import UsageError, note

Contents = dict[str, Path]
"""Each file and folder, by its path on the site."""

LEFT_BY_FILE_MANAGERS = {".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini"}
CLUTTER = {"__pycache__", "__MACOSX", "node_modules", *LEFT_BY_FILE_MANAGERS}
LARGE_BYTES = 25_000_000


class Remarks:
    """What the user should hear about their files, gathered so that each kind takes one line."""

    def __init__(self) -> None:
        self._names: dict[str, Counter[str]] = {}

    def add(self, kind: str, name: str) -> None:
        self._names.setdefault(kind, Counter())[name] += 1

    def tell(self) -> None:
        for kind, names in self._names.items():
            counted = [name if count == 1 else f"{name} ({count})" for name, count in names.items()]
            note(f"{kind}: {', '.join(counted)}")


def _is_hidden(path: Path) -> bool:
    """Windows and macOS also hide a file by a flag."""
    try:
        status = path.lstat()
    except OSError:
        status = None
    return bool(
        path.name.startswith(".")
        or getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
        or getattr(status, "st_flags", 0) & stat.UF_HIDDEN
    )


def _is_readable(path: Path) -> bool:
    """`os.access` knows nothing of Windows' permissions and locks, or of the folders that macOS guards."""
    try:
        if path.is_dir():
            os.scandir(path).close()
            return os.access(path, os.X_OK)
        if is_file := path.is_file():
            path.open("rb").close()
        return is_file
    except OSError:
        return False


def _as_typed(path: Path) -> Path:
    """Finder spells Korean syllables and accents in pieces. macOS opens either spelling, and a site only one."""
    typed = path.with_name(unicodedata.normalize("NFC", path.name))
    return typed if typed != path and os.path.exists(typed) and os.path.samefile(typed, path) else path


def _is_link(path: Path, real_parent: Path) -> bool:
    """A junction on Windows is no symbolic link."""
    return path.is_symlink() or (path.is_dir() and path.resolve().parent != real_parent)


def _why_left_out(path: Path, parents: Sequence[Path]) -> str | None:
    """`parents` are the real folders that the walk has come through."""
    if path.name.encode(errors="replace").decode() != path.name:
        return "as the name is not UTF-8"
    if path.is_symlink() and not os.path.exists(path):
        return "as a link that leads nowhere"
    if not _is_readable(path):
        return "as unreadable"
    if not path.is_dir():
        return None
    if any(parent.is_relative_to(path.resolve()) for parent in parents):
        return "as a link to a folder that holds it"
    if any(os.path.exists(path / mark) for mark in ("borch/files.json", "pyvenv.cfg")):
        return "as a built site or a virtual environment"
    return None


def walk(root: Path, remarks: Remarks, deep: bool = True) -> Iterator[tuple[str, Path]]:
    """The files and folders under `root`, through links too, by their paths from it."""

    def below(folder: Path, parents: Sequence[Path]) -> Iterator[tuple[str, Path]]:
        for path in sorted(map(_as_typed, folder.iterdir()), key=str):
            name = path.relative_to(root).as_posix()
            if _is_hidden(path) or path.name in CLUTTER:
                # macOS leaves one `._` file beside every other.
                shown = "._*" if path.name.startswith("._") else path.name.rstrip("\r")
                remarks.add("Left out, as hidden or a tool's leftovers", shown)
            elif reason := _why_left_out(path, parents):
                remarks.add(f"Left out, {reason}", name.encode(errors="replace").decode())
            else:
                if _is_link(path, parents[-1]) and not path.resolve().is_relative_to(parents[0]):
                    remarks.add("Included from outside the folder, by a link", f"{name} -> {path.resolve()}")
                yield name, path
                if deep and path.is_dir():
                    yield from below(path, [*parents, path.resolve()])

    if not _is_readable(root):
        raise UsageError(f"{root} cannot be read.")
    return below(root, [root.resolve()])


def gather(sources: Sequence[Path], site: Path | None = None) -> Contents:
    """Of two files with one name, the later stays. `site` is being built, and may lie among them."""
    found: Contents = {}
    remarks = Remarks()
    for source in sources:
        if not source.exists():
            raise UsageError(f"--contents {source}: there is no such folder.")
        for name, path in walk(source, remarks) if source.is_dir() else [(_as_typed(source).name, source)]:
            if site and path.is_relative_to(site):
                continue
            old = found.get(name)
            if old and not (old.is_dir() and path.is_dir()) and not old.samefile(path):
                remarks.add("Left out, as a later --contents has the same name", str(old))
                found = {other: file for other, file in found.items() if not other.startswith(f"{name}/")}
            found[name] = path
    for name, path in found.items():
        if (size := path.stat().st_size) > LARGE_BYTES:
            remarks.add("Over 25 MB, which some hosts refuse", f"{name} ({size / 1e6:.0f} MB)")
    remarks.tell()
    return found


def notebooks_in(contents: Contents) -> Contents:
    return {name: path for name, path in contents.items() if name.endswith(".ipynb") and path.is_file()}


def _published(source: Path) -> bytes:
    """Git on Windows gives a notebook other line ends, and students would be told of a new version."""
    content = source.read_bytes()
    return content.replace(b"\r\n", b"\n") if source.suffix == ".ipynb" else content


def _check_spellings(names: Sequence[str], folder: Path) -> None:
    """The disks of Windows and macOS put `data.csv` into a `Data.csv` that is there."""
    on_disk = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    if lost := [name for name in names if name not in on_disk]:
        raise UsageError(
            f"--contents has {lost[0]} and a name that differs only in case, which this disk "
            "cannot tell apart. Rename one."
        )


def write(contents: Contents, site: Path) -> None:
    """The listing has each file's hash, by which a browser knows that a lesson has a new version."""
    shutil.rmtree(site / "files", ignore_errors=True)
    implied = {name.rpartition("/")[0] for name in contents}
    listing: dict[str, dict[str, object]] = {}
    for name, source in contents.items():
        modified = int(source.stat().st_mtime * 1000)
        if source.is_file():
            content, target = _published(source), site / "files" / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            digest = hashlib.sha256(content).hexdigest()
            listing[name] = {"hash": digest, "size": len(content), "modified": modified}
        elif name not in implied:
            listing[name] = {"size": 0, "modified": modified}
    _check_spellings([name for name in listing if "hash" in listing[name]], site / "files")
    (site / "borch/files.json").write_text(json.dumps(listing), encoding="utf-8")


def welcome_notebook(contents: Contents) -> str:
    """The one that looks most like a first page, or else the first."""

    def rank(name: str) -> tuple[bool, int, str]:
        looks_first = any(word in name.lower() for word in ("welcome", "index", "readme", "start"))
        return "/" in name, 0 if "welcome" in name.lower() else 1 if looks_first else 2, name

    return min(notebooks_in(contents), key=rank, default="")
