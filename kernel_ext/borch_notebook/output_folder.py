"""Puts a new build in the place of the last one, among whatever else the user keeps in that folder."""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

from .contents import LEFT_BY_FILE_MANAGERS
from .errors import UsageError
from .pages import RECORD, UNLISTED

MOST_KEPT_NAMES = 10
MARKS = ("borch/files.json", "jupyter-lite.json")


def is_site(folder: Path) -> bool:
    return all((folder / mark).is_file() for mark in MARKS)


def is_empty(folder: Path) -> bool:
    return all(path.name in LEFT_BY_FILE_MANAGERS for path in folder.iterdir())


def _files_in(folder: Path) -> set[str]:
    """Hidden ones, such as the `.git` of a Pages branch, are never the last build's to remove."""
    names = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shown = (name for name in files if name[0] != "." and name not in LEFT_BY_FILE_MANAGERS)
        names |= {Path(parent, name).relative_to(folder).as_posix() for name in shown}
    return names


def _made_by_last_build(output: Path) -> set[str]:
    """The service worker holds the same list as the record, somewhere among what its owner may have added."""
    if not is_site(output):
        return set()
    for name in (RECORD, "service-worker.js"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            text = (output / name).read_text(encoding="utf-8")
            manifest, _ = json.JSONDecoder().raw_decode(text, text.index('{"build":'))
            return {*manifest["files"], *UNLISTED}
    raise UsageError(
        f"{output / RECORD} is missing or damaged, so the last build's files cannot be told from yours, "
        f"and a withdrawn lesson would stay published. Delete {output}, or name another --output-dir."
    )


def _remove(output: Path, name: str) -> None:
    (output / name).unlink()
    for folder in (output / parent for parent in Path(name).parents[:-1]):
        # On a disk that ignores case, a `Week1` that stayed would take the files of a new `week1`.
        if is_empty(folder):
            shutil.rmtree(folder)


def replace(output: Path, built: Path) -> None:
    old, new = _files_in(output), _files_in(built)
    # `jupyter lite build` works in place, and so lists a CNAME with its own files. Ours at the top never go stale.
    ours = {name for name in old & _made_by_last_build(output) if "/" in name or name in new}
    theirs = sorted(old - ours)
    for name in theirs:
        if (built / name).is_dir() or any((built / parent).is_file() for parent in Path(name).parents):
            raise UsageError(
                f"{output / name} is not the last build's, and is in the new one's way. Move it."
            )
    try:
        # Windows removes no file that is open. What the next try knows the folder by goes last.
        for name in sorted(ours, key=lambda name: name in (*MARKS, RECORD)):
            _remove(output, name)
    except PermissionError as error:
        raise UsageError(
            f"{error.filename} cannot be removed ({error.strerror}), so {output} is incomplete. "
            "Close the program that has it open, and build again."
        ) from None
    shutil.copytree(built, output, dirs_exist_ok=True)
    kept, overwritten = sorted(old - ours - new), sorted((old - ours) & new)
    if len(kept) > MOST_KEPT_NAMES:
        kept[MOST_KEPT_NAMES:] = [f"and {len(kept) - MOST_KEPT_NAMES} more"]
    for verb, names in ("Kept", kept), ("Overwrote", overwritten):
        if names:
            print(f"{verb} what the last build did not make: {', '.join(names)}", file=sys.stderr)
