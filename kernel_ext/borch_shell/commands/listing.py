"""ls and du."""

import itertools
import math
import os
import stat
import time

from ..paths import require, walk
from ..process import Process, command

_WIDTH, _BLOCK, _HALF_A_YEAR = 80, 4096, 182 * 24 * 3600


def _readable(size: float) -> str:
    if size < 1024:
        return str(int(size))
    for unit in "KMGT":
        size /= 1024
        if (tenths := math.ceil(size * 10)) < 100:
            return f"{tenths / 10}{unit}"
        if math.ceil(size) < 1024:
            break
    return f"{math.ceil(size)}{unit}"


def _occupied(path: str) -> int:
    return math.ceil(os.lstat(path).st_size / _BLOCK) * _BLOCK


def _amount(process: Process, size: int) -> str:
    if process.has("h"):
        return _readable(size)
    return str(math.ceil(size / (1 if process.has("b") else 2**20 if process.has("m") else 1024)))


def _in_columns(names: list[str]) -> list[str]:
    for height in range(max(len(names) * 3 // _WIDTH, 1), len(names) + 1):
        columns = [names[start : start + height] for start in range(0, len(names), height)]
        widths = [max(map(len, column)) + 2 for column in columns]
        if sum(widths) - 2 < _WIDTH:
            rows = itertools.zip_longest(*columns, fillvalue="")
            return ["".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return names


def _in_detail(process: Process, paths: list[str], names: list[str]) -> list[str]:
    entries = [os.lstat(path) for path in paths]
    sizes = [_readable(entry.st_size) if process.has("h") else str(entry.st_size) for entry in entries]
    owners = " ".join([process.shell.variables.get("USER", "user")] * (1 if process.has("o", "G") else 2))
    lines, width = [], max(map(len, sizes), default=0)
    for entry, size, name in zip(entries, sizes, names, strict=True):
        is_recent = time.time() - entry.st_mtime < _HALF_A_YEAR
        date = time.strftime("%b %e %H:%M" if is_recent else "%b %e  %Y", time.localtime(entry.st_mtime))
        lines.append(f"{stat.filemode(entry.st_mode)} 1 {owners} {size:>{width}} {date} {name}")
    return lines


def _ordered(process: Process, folder: str, names: list[str]) -> list[str]:
    names = sorted(names)
    if key := {"t": os.path.getmtime, "S": os.path.getsize}.get(process.options.last_of("t", "S") or ""):
        names.sort(key=lambda name: -key(os.path.join(folder, name)))
    return names[::-1] if process.has("r") else names


def _show(process: Process, folder: str, names: list[str]) -> None:
    paths = [os.path.join(folder, name) for name in names]
    if process.has("F", "p"):
        names = [name + "/" * os.path.isdir(path) for name, path in zip(names, paths, strict=True)]
    if process.has("l", "o"):
        if folder:
            process.print(f"total {_amount(process, sum(map(_occupied, paths)))}")
        names = _in_detail(process, paths, names)
    elif process.has("C") or (process.stdout.isatty() and not process.has("1")):
        names = _in_columns(names)
    process.print("".join(f"{line}\n" for line in names), end="")


@command(
    "ls",
    "l o G|no-group 1 C a|all A|almost-all d|directory F|classify p h|human-readable R|recursive r|reverse t S",
    error_status=2,
)
def ls(process: Process) -> None:
    present = []
    for path in process.operands or ["."]:
        with process.trying(f"cannot access '{path}'"):
            require(path)
            present.append(path)
    present = _ordered(process, "", present)
    folders = [] if process.has("d") else list(filter(os.path.isdir, present))
    files = [path for path in present if path not in folders]
    _show(process, "", files)
    gap = "\n" if files else ""
    while folders:
        folder = folders.pop(0)
        if len(process.operands) > 1 or process.has("R"):
            process.print(f"{gap}{folder}:")
        names = [name for name in os.listdir(folder) if process.has("a", "A") or name[0] != "."]
        names = _ordered(process, folder, names + [".", ".."] * process.has("a"))
        _show(process, folder, names)
        if process.has("R"):
            below = [os.path.join(folder, name) for name in names if name not in (".", "..")]
            folders[:0] = [path for path in below if os.path.isdir(path) and not os.path.islink(path)]
        gap = "\n"


@command("du", "s|summarize h|human-readable a|all c|total d|max-depth= b|bytes k m")
def du(process: Process) -> None:
    deepest, total = 0 if process.has("s") else process.options.number("d", 2**31), 0
    for top in process.operands or ["."]:
        with process.trying(f"cannot access '{top}'"):
            at_depth: dict[int, int] = {}
            for path, depth in walk(top, folders_last=True):
                size = (os.path.getsize if process.has("b") else _occupied)(path) + at_depth.pop(depth + 1, 0)
                at_depth[depth] = at_depth.get(depth, 0) + size
                if depth <= deepest and (depth == 0 or process.has("a") or os.path.isdir(path)):
                    process.print(f"{_amount(process, size)}\t{path}")
            total += at_depth[0]
    if process.has("c"):
        process.print(f"{_amount(process, total)}\ttotal")
