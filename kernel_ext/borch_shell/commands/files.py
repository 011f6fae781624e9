"""Commands that make, copy, move and remove files."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..paths import check_final_slash, has_false_slash, require, walk
from ..process import Failure, Process, command


@command("mkdir", "p|parents v|verbose")
def mkdir(process: Process) -> None:
    for path in process.needs_operands():
        missing = [os.fspath(folder) for folder in (Path(path), *Path(path).parents) if not folder.is_dir()]
        with process.trying(f"cannot create directory '{path}'"):
            for folder in reversed(missing) if process.has("p") else [path]:
                if not (process.has("p") and os.path.isdir(folder)):
                    os.mkdir(folder)
                    _report(process, f"mkdir: created directory '{folder}'")


@command("rmdir")
def rmdir(process: Process) -> None:
    for path in process.needs_operands():
        with process.trying(f"failed to remove '{path}'"):
            _refuse_dots(path)
            os.rmdir(path)


@command("touch", "c|no-create")
def touch(process: Process) -> None:
    for path in process.needs_operands():
        with process.trying(f"cannot touch '{path}'"):
            if os.path.exists(path):
                os.utime(path)
            elif not process.has("c"):
                check_final_slash(path)
                open(path, "xb").close()


def _report(process: Process, message: str) -> None:
    if process.has("v"):
        process.print(message)


def _refuse_dots(path: str) -> None:
    if os.path.basename(path.rstrip("/")) in (".", ".."):
        raise Failure(f"refusing to remove '.' or '..' directory: skipping '{path}'")


@command("rm", "r|R|recursive f|force d|dir v|verbose")
def rm(process: Process) -> None:
    process.shell.host.await_storage()
    for path in process.operands if process.has("f") else process.needs_operands():
        if process.has("f") and (has_false_slash(path) or not os.path.lexists(path)):
            continue
        with process.trying(f"cannot remove '{path}'"):
            require(path)
            if os.path.isdir(path) and not process.has("r", "d"):
                raise Failure(f"cannot remove '{path}': Is a directory")
            _refuse_dots(path)
            if os.path.realpath(path) == "/":
                raise Failure("it is dangerous to operate recursively on '/'")
            for entry, _ in walk(path, None if process.has("r") else 0, folders_last=True):
                is_folder = os.path.isdir(entry) and not os.path.islink(entry)
                (os.rmdir if is_folder else os.remove)(entry)
                _report(process, f"removed {'directory ' * is_folder}'{entry}'")


def _pairs(process: Process) -> Iterator[tuple[str, str]]:
    """Each source of `cp` or `mv` with its destination, except those that would destroy something."""
    *sources, target = process.needs_operands() + process.options.get("t", [])
    if not sources:
        raise Failure(f"missing destination file operand after '{target}'")
    into = os.path.isdir(target) and not process.has("T")
    if not into and (len(sources) > 1 or process.has("t")):
        raise Failure(f"target '{target}' is not a directory")
    made = set()
    for source in sources:
        name = os.path.basename(source.rstrip("/"))
        destination = os.path.join(target, "." if name == ".." else name) if into else target
        with process.trying(f"cannot stat '{source}'"):
            require(source)
            start, end = Path(source).resolve(), Path(destination).resolve()
            if end.exists() and process.options.last_of("n", "f") == "n" and not start.is_dir():
                continue
            if start == end:
                raise Failure(f"'{source}' and '{destination}' are the same file")
            if start in end.parents and start.is_dir():
                raise Failure(f"cannot put the directory '{source}' into itself, '{destination}'")
            if end in made and start.is_file():
                raise Failure(f"will not overwrite just-created '{destination}' with '{source}'")
            made.add(end)
            yield source, destination


def _check_kinds(source: str, destination: str) -> None:
    if os.path.isdir(source):
        if os.path.isfile(destination.rstrip("/")):
            raise Failure(f"cannot overwrite non-directory '{destination}' with directory '{source}'")
    elif os.path.isdir(destination):
        raise Failure(f"cannot overwrite directory '{destination}' with non-directory")
    else:
        check_final_slash(destination)


def _copy(process: Process, source: str, destination: str) -> None:
    _check_kinds(source, destination)
    is_folder = os.path.isdir(source)
    if not os.path.exists(destination) or not (is_folder or process.has("n")):
        if is_folder:
            os.mkdir(destination)
        else:
            with open(source, "rb") as original, process.create(os.path.join(".", destination)) as copy:
                shutil.copyfileobj(original, copy)
        _report(process, f"'{source}' -> '{destination}'")
    for name in sorted(os.listdir(source)) if is_folder else []:
        with process.trying():
            _copy(process, os.path.join(source, name), os.path.join(destination, name))
    if process.has("p", "a"):
        shutil.copystat(source, destination)


_TARGETS = "f|force n|no-clobber v|verbose t|target-directory= T|no-target-directory"


@command("cp", f"r|R|recursive a|archive p {_TARGETS}")
def cp(process: Process) -> None:
    for source, destination in _pairs(process):
        with process.trying(f"cannot create '{destination}'"):
            if os.path.isdir(source) and not process.has("r", "a"):
                raise Failure(f"-r not specified; omitting directory '{source}'")
            _copy(process, source, destination)


def _is_under(path: str, *folders: str) -> bool:
    return any(map(Path(path).resolve().is_relative_to, folders))


@command("mv", _TARGETS)
def mv(process: Process) -> None:
    process.shell.host.await_storage()
    for source, destination in _pairs(process):
        if os.path.exists(destination) and process.options.last_of("n", "f") == "n":
            continue
        with process.trying(f"cannot move '{source}' to '{destination}'"):
            _refuse_dots(source)
            _check_kinds(source, destination)
            os.stat(os.path.dirname(destination.rstrip("/")) or ".")
            if os.path.isdir(destination):
                os.rmdir(destination)
            if _is_under(source, "/drive") and not _is_under(destination, "/drive", "/tmp"):
                _copy(process, source, destination)
                process.warn(f"'{source}' was copied and not removed, since only /drive outlasts a restart")
                continue
            shutil.move(source.rstrip("/"), destination.rstrip("/"))
            _report(process, f"renamed '{source}' -> '{destination}'")
