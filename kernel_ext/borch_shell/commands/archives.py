"""zip, unzip, tar and gzip. Nothing is unpacked outside of the chosen folder, and no file is left half written."""

import contextlib
import fnmatch
import io
import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from torch._zip_names import open_zip

from ..paths import same_folder, walk
from ..process import Failure, Process, Unsupported, command

if TYPE_CHECKING:
    import tarfile

_LEVELS = " ".join("123456789")
_COMPRESSIONS = {"z": "gz", "j": "bz2", "J": "xz"}


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    # Imported here, so that `ls` does not wait for them.
    import lzma
    import tarfile
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError) as error:
        cause = str(error).partition(":\n")[0]
        raise Failure(f"{name}: damaged, or not this kind of archive ({cause})") from None


def _inside(name: str) -> str:
    """A member's name, less whatever would lead out of the folder that it is unpacked in."""
    return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))


def _unpack(process: Process, content: Any, path: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with content, process.create(path) as file:
        shutil.copyfileobj(content, file)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _level(process: Process) -> int:
    return int(process.options.last_of(*"0123456789") or 6)


def _one_pattern_to_each_x(arguments: list[str]) -> list[str]:
    """To zip and unzip, `-x` takes every word up to the next option."""
    found, excluding = [], False
    for word in arguments:
        if word.startswith("-"):
            excluding = word in ("-x", "--exclude")
            found += [] if excluding else [word]
        else:
            found += ["-x", word] if excluding else [word]
    return found


def _open_zip(path: str, encoding: str) -> tuple[zipfile.ZipFile, str]:
    """The zip, and a sentence if its names are ambiguous."""
    try:
        archive, names = open_zip(path, encoding)
    except (LookupError, UnicodeError) as error:
        raise Failure(f"cannot read the names in {path}: {error}") from None
    return archive, names.doubt(path) if names.are_ambiguous else ""


def _list_zip(process: Process, members: list[zipfile.ZipInfo]) -> None:
    process.print("  Length      Date    Time    Name\n---------  ---------- -----   ----")
    for member in members:
        date = "{}-{:02}-{:02} {:02}:{:02}".format(*member.date_time)
        process.print(f"{member.file_size:9}  {date}   {member.filename}")
    total, count = sum(member.file_size for member in members), len(members)
    process.print(f"{'---------':30}-------\n{total:9}{'':21}{count} file{'s' * (count != 1)}")


def _unzip_member(process: Process, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    # Some programs on Windows part folders with a backslash.
    name = member.filename.replace("\\", "/") if member.create_system == 0 else member.filename
    if name.startswith("/") or ".." in name.split("/"):
        process.complain(f"warning: {name} leads out of the folder, and is unpacked inside it", 1)
    inside = os.path.basename(_inside(name)) if process.has("j") else _inside(name)
    path = os.path.join(process.options.value("d"), inside)
    if name.endswith("/") or not inside:
        if not process.has("j") and inside and not os.path.isdir(path):
            os.makedirs(path)
            process.print(f"   creating: {path}/\n" * (not process.has("q")), end="")
    elif member.external_attr >> 28 == 0o12:
        process.complain(f"{name}: the browser's storage cannot hold a link", 1)
    elif not os.path.exists(path) or (process.has("o") and not process.has("n")):
        _unpack(process, archive.open(member), os.path.join(".", path))
        verb = "inflating" if member.compress_type else "extracting"
        process.print(f"{verb:>11}: {path}\n" * (not process.has("q")), end="")
    elif not process.has("n") and process.status != 1:
        process.complain(
            f"{path} exists. Such files are kept: -o replaces them, and -n skips them quietly", 1
        )


@command("unzip", "q o n j l p d= x= O=", rewrite=_one_pattern_to_each_x, error_status=9)
def unzip(process: Process) -> None:
    given, *wanted = process.needs_operands()
    if not (path := next(filter(os.path.isfile, (given, f"{given}.zip")), None)):
        raise Failure(f"cannot find or open {given} or {given}.zip")
    with _reading(path):
        archive, doubt = _open_zip(path, process.options.value("O"))
    if doubt:
        process.warn(f"warning: {doubt} The first is used, and -O names another")
    with _reading(path), archive:
        members = [
            member
            for member in archive.infolist()
            if _matches(member.filename, wanted or ["*"])
            and not _matches(member.filename, process.options.get("x", []))
        ]
        for member in members:
            if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
                raise Unsupported(f"unzip: the password or compression of {member.filename} is not supported")
        if not process.has("q", "p"):
            process.print(f"Archive:  {path}")
        if process.has("l"):
            _list_zip(process, members)
        for member in [] if process.has("l") else members:
            with process.trying(), _reading(member.filename):
                if process.has("p"):
                    process.stdout.write(archive.read(member))
                else:
                    _unzip_member(process, archive, member)
    for pattern in wanted:
        if not fnmatch.filter(archive.namelist(), pattern):
            process.complain(f"filename not matched: {pattern}", 11)


@command(
    "zip",
    f"r|recurse-paths q|quiet j|junk-paths x= 0 {_LEVELS}",
    rewrite=_one_pattern_to_each_x,
    error_status=12,
)
def zip_(process: Process) -> None:
    target, *tops = process.needs_operands()
    target += "" if "." in os.path.basename(target) or target == "-" else ".zip"
    excluded = [pattern.removeprefix("./") for pattern in process.options.get("x", [])]
    files: dict[str, str] = {}
    for top in tops:
        if not os.path.exists(top):
            process.warn(f"name not matched: {top}")
            continue
        for path, _ in walk(top, None if process.has("r") else 0):
            name = _inside(path) + "/" * os.path.isdir(path)
            if _matches(name, excluded) or os.path.realpath(path) == os.path.realpath(target):
                continue
            name = os.path.basename(name) if process.has("j") else name
            if name.strip("/") and not os.path.samefile(files.setdefault(name, path), path):
                raise Failure(f"{files[name]} and {path} would have the same name in the archive")
    if not files:
        raise Failure(f"nothing to do ({target})")
    method = zipfile.ZIP_DEFLATED if _level(process) else zipfile.ZIP_STORED
    with _reading(target), contextlib.ExitStack() as stack:
        old, doubt = _open_zip(target, "") if os.path.exists(target) else (None, "")
        stack.enter_context(old or contextlib.nullcontext())
        if doubt:
            raise Failure(f"{doubt} Unpack it with unzip -O, and pack it anew")
        new = zipfile.ZipFile(
            stack.enter_context(process.create(target)),
            "w",
            method,
            compresslevel=_level(process),
            strict_timestamps=False,
        )
        stack.enter_context(new)
        for member in old.infolist() if old else []:
            if old and member.filename not in files:
                new.writestr(member, old.read(member))
        for name, path in files.items():
            new.write(path, name)
            if not process.has("q") and target != "-":
                process.print(f"  adding: {name}")


def _dashed_tar(arguments: list[str]) -> list[str]:
    """`tar xfC a.tar out` as `tar -x -f a.tar -C out`."""
    if not arguments or arguments[0].startswith("-"):
        return arguments
    found, rest = [], arguments[1:]
    for letter in arguments[0]:
        found += [f"-{letter}", *([rest.pop(0)] if letter in "fC" and rest else [])]
    return found + rest


def _is_excluded(process: Process, name: str) -> bool:
    patterns = process.options.get("exclude", [])
    return _matches(
        name, [f"{a}{pattern}{b}" for pattern in patterns for a in ("", "*/") for b in ("", "/*")]
    )


def _create_tar(process: Process, path: str) -> None:
    import tarfile

    folders = process.options.get("C", [])
    if not process.operands:
        raise Failure("refusing to create an empty archive")
    if folders and any(re.match("-C|--dir", word) for word in _after(process.operands[0], process.arguments)):
        raise Unsupported("tar: -C after a file's name is not supported in a browser tab")
    compression = _COMPRESSIONS.get(process.options.last_of(*_COMPRESSIONS) or "", "")
    own = os.path.realpath(path)
    with same_folder():
        os.chdir(os.path.join(".", *folders))
        # Listed before the archive is begun, which may lie among them.
        entries = []
        for top in process.operands:
            with process.trying(top):
                entries += [(entry, os.path.realpath(entry)) for entry, _ in walk(top.rstrip("/") or top)]
    with process.create(path) as file, tarfile.open(fileobj=file, mode=f"w|{compression}") as archive:  # type: ignore[call-overload]
        for entry, real in entries:
            if real != own and not _is_excluded(process, entry):
                archive.add(real, re.sub(r"^(.*/)?\.\.(/|$)", "", entry) or ".", recursive=False)
                if process.has("v") and path != "-":
                    process.print(entry + "/" * os.path.isdir(real))


def _after(word: str, words: list[str]) -> list[str]:
    return words[len(words) - words[::-1].index(word) :]


def _untar_member(process: Process, archive: "tarfile.TarFile", member: "tarfile.TarInfo") -> None:
    parts = [part for part in member.name.split("/") if part][process.options.number("strip-components", 0) :]
    if ".." in parts:
        raise Failure(f"{member.name}: Member name contains '..'")
    if not parts:
        return
    path = os.path.join(".", *process.options.get("C", []), *parts)
    if member.isdir():
        os.makedirs(path, exist_ok=True)
    elif not (member.isfile() or member.islnk()):
        raise Failure(f"{member.name}: the browser's storage cannot hold a link or a device")
    elif os.path.exists(path) and process.has("k"):
        raise Failure(f"{member.name}: Cannot open: File exists")
    elif not (os.path.exists(path) and process.has("skip-old-files")):
        _unpack(process, archive.extractfile(member), path)


def _read_tar(process: Process, file: Any) -> None:
    import tarfile

    unmatched = set(process.operands)
    with tarfile.open(fileobj=file if file.seekable() else io.BytesIO(file.read())) as archive:
        for member in archive:
            chosen = {
                name for name in process.operands if f"{member.name}/".startswith(name.rstrip("/") + "/")
            }
            unmatched -= chosen
            if (process.operands and not chosen) or _is_excluded(process, member.name):
                continue
            if process.has("t", "v"):
                details = f"{member.size:10} " * (process.has("t") and process.has("v"))
                process.print(details + member.name + "/" * member.isdir())
            if process.has("x"):
                with process.trying():
                    _untar_member(process, archive, member)
        # tarfile stops in silence at a damaged header, and a checksum is tested only at the stream's end.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(-1).strip(b"\0"):
            raise tarfile.ReadError("unreadable data follows the last member")
    for name in sorted(unmatched):
        process.complain(f"{name}: Not found in archive")


@command(
    "tar",
    "c|create x|extract t|list f|file= C|directory= z|gzip j|bzip2 J|xz v|verbose k|keep-old-files "
    "skip-old-files strip-components= exclude= no-same-owner",
    rewrite=_dashed_tar,
    error_status=2,
)
def tar(process: Process) -> None:
    if sum(map(process.has, "cxt")) != 1:
        raise Failure("You must specify exactly one of -c, -x and -t")
    path = process.options.value("f", "-")
    os.listdir(os.path.join(".", *process.options.get("C", [])))
    if process.has("c"):
        _create_tar(process, path)
    else:
        with _reading(path), process.open(path) as file:
            _read_tar(process, file)


def _gzip_names(path: str, expanding: bool) -> tuple[str, str]:
    """The file to read, and the one to make. The second is empty if the suffix does not suit."""
    if expanding and path != "-" and not os.path.exists(path) and not path.endswith(".gz"):
        path += ".gz"
    stem, suffix = os.path.splitext(path)
    plain = {".gz": stem, ".tgz": f"{stem}.tar"}.get(suffix, "")
    return path, plain if expanding else "" if plain else f"{path}.gz"


@command("gzip gunzip zcat", f"d|decompress k|keep c|stdout f|force {_LEVELS}")
def gzip_(process: Process) -> None:
    import gzip

    expanding = process.has("d") or process.name != "gzip"
    for given in process.operands or ["-"]:
        path, target = _gzip_names(given, expanding)
        if process.has("c") or process.name == "zcat" or path == "-":
            target = "-"
        with process.trying(path), _reading(path), process.open(path) as source:
            if not target:
                process.warn(
                    f"{path}: {'unknown suffix' if expanding else 'already has .gz suffix'} -- ignored"
                )
                process.status = process.status or 2 * expanding
                continue
            if target != "-" and os.path.exists(target) and not process.has("f"):
                process.complain(f"{target} already exists; not overwritten", 2)
                continue
            if expanding and path != "-" and not os.path.getsize(path):
                raise EOFError("it is empty")
            with (
                process.create(target) as file,
                gzip.GzipFile(
                    "", "rb" if expanding else "wb", _level(process), source if expanding else file
                ) as coded,
            ):
                shutil.copyfileobj(*((coded, file) if expanding else (source, coded)))
            if target != "-" and not process.has("k"):
                process.shell.host.await_storage()
                os.remove(path)
