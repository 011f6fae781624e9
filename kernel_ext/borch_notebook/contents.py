"""The files that a site opens with."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .errors import UsageError, note

Contents = dict[str, Path]
"""Each file and folder, by its path on the site."""

CLUTTER = {"__pycache__", "__MACOSX", "node_modules", "Thumbs.db"}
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


def _why_left_out(path: Path, parents: Sequence[Path]) -> str | None:
    """`parents` are the real folders that the walk has come through."""
    if path.name.encode(errors="replace").decode() != path.name:
        return "as the name is not UTF-8"
    if path.is_symlink() and not os.path.exists(path):
        return "as a link that leads nowhere"
    is_folder = os.path.isdir(path)
    if not os.access(path, os.R_OK | (os.X_OK if is_folder else 0)) or not (is_folder or path.is_file()):
        return "as unreadable"
    if not is_folder:
        return None
    if any(parent.is_relative_to(path.resolve()) for parent in parents):
        return "as a link to a folder that holds it"
    if any(os.path.exists(path / mark) for mark in ("borch/files.json", "pyvenv.cfg")):
        return "as a built site or a virtual environment"
    return None


def walk(root: Path, remarks: Remarks, deep: bool = True) -> Iterator[tuple[str, Path]]:
    """The files and folders under `root`, through links too, by their paths from it."""

    def below(folder: Path, parents: Sequence[Path]) -> Iterator[tuple[str, Path]]:
        for path in sorted(folder.iterdir()):
            name = path.relative_to(root).as_posix()
            if path.name.startswith(".") or path.name in CLUTTER:
                # macOS leaves one `._` file beside every other.
                shown = "._*" if path.name.startswith("._") else path.name
                remarks.add("Left out, as hidden or a tool's leftovers", shown)
            elif reason := _why_left_out(path, parents):
                remarks.add(f"Left out, {reason}", name.encode(errors="replace").decode())
            else:
                if path.is_symlink() and not path.resolve().is_relative_to(parents[0]):
                    remarks.add("Included from outside the folder, by a link", f"{name} -> {path.resolve()}")
                yield name, path
                if deep and path.is_dir():
                    yield from below(path, [*parents, path.resolve()])

    if not os.access(root, os.R_OK | os.X_OK):
        raise UsageError(f"{root} cannot be read.")
    return below(root, [root.resolve()])


def gather(sources: Sequence[Path], site: Path | None = None) -> Contents:
    """Of two files with one name, the later stays. `site` is being built, and may lie among them."""
    found: Contents = {}
    remarks = Remarks()
    for source in sources:
        if not source.exists():
            raise UsageError(f"--contents {source}: there is no such folder.")
        for name, path in walk(source, remarks) if source.is_dir() else [(source.name, source)]:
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


def write(contents: Contents, site: Path) -> None:
    """The listing has each file's hash, by which a browser knows that a lesson has a new version."""
    shutil.rmtree(site / "files", ignore_errors=True)
    implied = {name.rpartition("/")[0] for name in contents}
    listing: dict[str, dict[str, object]] = {}
    for name, source in contents.items():
        modified = int(source.stat().st_mtime * 1000)
        if source.is_file():
            content, target = source.read_bytes(), site / "files" / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            digest = hashlib.sha256(content).hexdigest()
            listing[name] = {"hash": digest, "size": len(content), "modified": modified}
        elif name not in implied:
            listing[name] = {"size": 0, "modified": modified}
    (site / "borch/files.json").write_text(json.dumps(listing), encoding="utf-8")


def welcome_notebook(contents: Contents) -> str:
    """The one that looks most like a first page, or else the first."""

    def rank(name: str) -> tuple[bool, int, str]:
        looks_first = any(word in name.lower() for word in ("welcome", "index", "readme", "start"))
        return "/" in name, 0 if "welcome" in name.lower() else 1 if looks_first else 2, name

    return min(notebooks_in(contents), key=rank, default="")
