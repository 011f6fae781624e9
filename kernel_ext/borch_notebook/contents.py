"""The files that a site opens with."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import notebooks
from .errors import UsageError

CLUTTER = {"__pycache__", "__MACOSX", "node_modules", "Thumbs.db"}


def walk(folder: Path) -> Iterator[Path]:
    """The files under `folder`, without hidden ones, tools' leftovers and built sites."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in CLUTTER:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "borch/files.json").exists():
            yield from walk(path)


def gather(sources: Sequence[Path], site: Path) -> dict[str, Path]:
    """Each file by its path on the site. Every notebook is checked first."""
    files: dict[str, Path] = {}
    for source in sources:
        if not source.exists():
            raise UsageError(f"--contents {source}: there is no such folder.")
        found = walk(source) if source.is_dir() else [source]
        root = source if source.is_dir() else source.parent
        files |= {path.relative_to(root).as_posix(): path for path in found if not path.is_relative_to(site)}
    for path in files.values():
        if path.suffix == ".ipynb":
            notebooks.read(path)
    return files


def write(files: dict[str, Path], site: Path) -> None:
    """The listing has each file's hash, by which a browser knows that a lesson has a new version."""
    shutil.rmtree(site / "files", ignore_errors=True)
    listing = {}
    for name, source in files.items():
        content, target = source.read_bytes(), site / "files" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        modified = int(source.stat().st_mtime * 1000)
        listing[name] = {
            "hash": hashlib.sha256(content).hexdigest(),
            "size": len(content),
            "modified": modified,
        }
    (site / "borch/files.json").write_text(json.dumps(listing), encoding="utf-8")


def welcome_notebook(files: dict[str, Path]) -> str:
    """The one that looks most like a first page, or else the first."""

    def rank(name: str) -> tuple[bool, int, str]:
        looks_first = any(word in name.lower() for word in ("welcome", "index", "readme", "start"))
        return "/" in name, 0 if "welcome" in name.lower() else 1 if looks_first else 2, name

    return min((name for name in files if name.endswith(".ipynb")), key=rank, default="")
