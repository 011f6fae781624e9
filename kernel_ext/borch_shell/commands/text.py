"""Commands that print, cut and count text."""

import collections
import contextlib
import functools
import io
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from typing import Any

from ..process import Failure, Process, Unsupported, command, integer
from ..streams import decoded, encoded

_ESCAPES = dict(zip("abefnrtv\\", "\a\b\x1b\f\n\r\t\v\\", strict=True))
_CONVERSION = r"(%[-+ 0#]*\d*(?:\.\d+)?.?)"


def _unescaped(text: str, octal: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "xu" and code[1:]:
            return chr(int(code[1:], 16)) if code[0] == "u" else decoded(bytes([int(code[1:], 16)]))
        return decoded(bytes([int(code, 8) % 256])) if code.isdigit() else _ESCAPES[code]

    return re.sub(rf"\\([abefnrtv\\]|{octal}|x[\da-fA-F]{{1,2}}|u[\da-fA-F]{{1,4}})", character, text)


@command("echo", None)
def echo(process: Process) -> None:
    flags = list(itertools.takewhile(re.compile("-[neE]+").fullmatch, process.operands))
    text, letters = " ".join(process.operands[len(flags) :]), "".join(flags)
    stops = ""
    if letters.rfind("e") > letters.rfind("E"):
        text, stops = re.match(r"((?:[^\\]|\\[^c]|\\$)*)(.*)", text, re.S).groups()  # type: ignore[union-attr]
        text = _unescaped(text, "0[0-7]{0,3}")
    process.print(text, end="" if "n" in letters or stops else "\n")


def _known_conversions(arguments: list[str]) -> list[str]:
    arguments = arguments[arguments[:1] == ["--"] :]
    for used in re.findall(f"^-.|{_CONVERSION[1:-1]}", "".join(arguments[:1])):
        if used[0] == "-" or (used != "%%" and used[-1] not in "sdixXofeg"):
            raise Unsupported(f"printf: {used} is not supported in a browser tab")
    return arguments


def _converted(value: str, conversion: str) -> str | float:
    if conversion == "s":
        return value
    if conversion in "feg":
        return float(value or 0)
    number = int(value, 8) if re.fullmatch(r"[-+]?0\d+", value) else int(value or "0", 0)
    return number if conversion in "di" else number % 2**64


@command("printf", None, rewrite=_known_conversions)
def printf(process: Process) -> None:
    template, *values = process.needs_operands()
    while True:
        count = len(values)
        for index, piece in enumerate(re.split(_CONVERSION, template)):
            if index % 2 == 0 or piece == "%%":
                process.print(_unescaped(piece.replace("%%", "%"), "[0-7]{1,3}"), end="")
                continue
            value = values.pop(0) if values else ""
            try:
                process.print(piece % _converted(value, piece[-1]), end="")
            except ValueError:
                raise Failure(f"{value}: invalid number") from None
        if len(values) in (0, count):
            return


def _inputs(process: Process) -> Iterator[tuple[str, Any]]:
    for path in process.operands or ["-"]:
        with process.trying(path), process.open(path) as file:
            yield path, file


def _lines(file: Any) -> list[str]:
    return [decoded(line).removesuffix("\n") for line in io.BytesIO(file.read())]


def _feeds_itself(file: Any, output: Any) -> bool:
    with contextlib.suppress(OSError):
        source = os.fstat(file.fileno())
        return os.path.samestat(source, os.fstat(output.fileno())) and source.st_size > 0
    return False


@command("cat", "n|number")
def cat(process: Process) -> None:
    number, at_line_start = 0, True
    for path, file in _inputs(process):
        if _feeds_itself(file, process.stdout):
            process.complain(f"{path}: input file is output file")
        elif not process.has("n"):
            shutil.copyfileobj(file, process.stdout)
        else:
            for line in file:
                number += at_line_start
                process.stdout.write(b"%6d\t%s" % (number, line) if at_line_start else line)
                at_line_start = line.endswith(b"\n")


def _bare_count(signs: str, arguments: list[str]) -> list[str]:
    is_count = arguments and re.fullmatch(rf"[{signs}]\d+", arguments[0])
    return [f"-n{arguments[0].removeprefix('-')}", *arguments[1:]] if is_count else arguments


@command("head", "n|lines= c|bytes= q|quiet", rewrite=functools.partial(_bare_count, "-"))
@command("tail", "n|lines= c|bytes= q|quiet", rewrite=functools.partial(_bare_count, "-+"))
def ends(process: Process) -> None:
    unit = process.options.last_of("n", "c") or "n"
    given = process.options.value(unit, "10")
    count = abs(integer(given))
    for index, (path, file) in enumerate(_inputs(process)):
        if len(process.operands) > 1 and not process.has("q"):
            process.print("\n" * bool(index) + f"==> {'standard input' if path == '-' else path} <==")
        if process.name == "head" and given[0] != "-":
            kept = file.read(count) if unit == "c" else itertools.islice(file, count)
        elif process.name == "tail" and given[0] != "+" and unit == "n":
            kept = collections.deque(file, count)
        else:
            whole = file.read() if unit == "c" else list(file)
            edge = max(count - 1 if given[0] == "+" else len(whole) - count, 0)
            kept = whole[:edge] if process.name == "head" else whole[edge:]
        process.stdout.write(kept if unit == "c" else b"".join(kept))


@command("wc", "l|lines w|words m|chars c|bytes")
def wc(process: Process) -> None:
    measures = {
        "l": lambda data: data.count(b"\n"),
        "w": lambda data: len(data.split()),
        "m": lambda data: len(data.decode(errors="ignore")),
        "c": len,
    }
    wanted = [letter for letter in measures if process.has(letter)] or list("lwc")
    rows, size, piped = [], 0, False
    for path, file in _inputs(process):
        data = file.read()
        rows.append(([measures[letter](data) for letter in wanted], f" {path}" if process.operands else ""))
        size, piped = size + len(data), piped or not hasattr(file, "name")
    if len(process.operands) > 1:
        rows.append(([sum(counts[at] for counts, _ in rows) for at in range(len(wanted))], " total"))
    width = 1 if len(wanted) == len(rows) == 1 else max(len(str(size)), 7 * piped)
    for counts, label in rows:
        process.print(" ".join(f"{count:{width}}" for count in counts) + label)


@command("tee", "a|append")
def tee(process: Process) -> None:
    data = process.stdin.read()
    process.stdout.write(data)
    for path in process.operands:
        with process.trying(path), open(path, "ab" if process.has("a") else "wb") as file:
            file.write(data)


@command("sort", "r|reverse n|numeric-sort h|human-numeric-sort f|ignore-case u|unique", error_status=2)
def sort(process: Process) -> None:
    def key(line: str) -> Any:
        if not process.has("n", "h"):
            return encoded(line).upper() if process.has("f") else encoded(line)
        found = re.match(r"\s*(-?(?:\d+\.?\d*|\.\d+))([KMGT]?)", line)
        unit = " KMGT".index(found[2] or " ") if found and process.has("h") else 0
        return float(found[1]) * 1024**unit if found else 0

    lines = [line for _, file in _inputs(process) for line in _lines(file)]
    if process.has("u"):
        lines = list({key(line): line for line in reversed(lines)}.values())
    if not process.status:
        lines.sort(key=lambda line: (key(line), encoded(line)), reverse=process.has("r"))
        process.print("".join(f"{line}\n" for line in lines), end="")


@command("uniq", "c|count")
def uniq(process: Process) -> None:
    if len(process.operands) > 1:
        raise Unsupported("uniq: an output file is not supported in a browser tab. Use >")
    for _, file in _inputs(process):
        for line, run in itertools.groupby(_lines(file)):
            process.print(f"{len(list(run)):7} {line}" if process.has("c") else line)


@command("cut", "d|delimiter= f|fields= c|characters=")
def cut(process: Process) -> None:
    spans = []
    for span in process.options.value("f", process.options.value("c")).split(","):
        if not re.fullmatch(r"[1-9]\d*(-\d*)?|-\d+", span):
            raise Failure("you must specify a list of characters or fields, numbered from 1")
        first, dash, last = span.partition("-")
        spans.append(range(int(first or 1) - 1, int((last if dash else first) or 2**31 - 1)))
    delimiter = process.options.value("d", "\t") if process.has("f") else ""
    if len(delimiter) != process.has("f"):
        raise Failure("the delimiter must be a single character")
    for _, file in _inputs(process):
        for line in _lines(file):
            pieces = enumerate(line.split(delimiter) if delimiter else line)
            kept = (piece for at, piece in pieces if any(at in span for span in spans))
            process.print(delimiter.join(kept) if delimiter in line else line)


@command("seq", None)
def seq(process: Process) -> None:
    *start, last = map(integer, process.needs_operands())
    first, step = [*start, 1, 1][:2]
    if step == 0 or len(start) > 2:
        raise Failure("expected [FIRST [STEP]] LAST, with a step that is not 0")
    for number in range(first, last + (1 if step > 0 else -1), step):
        process.print(str(number))


@command("basename")
def basename(process: Process) -> None:
    path, *suffix = process.needs_operands()
    if len(suffix) > 1:
        raise Failure(f"extra operand '{suffix[1]}'")
    name = os.path.basename(path.rstrip("/")) or path[:1]
    process.print(name.removesuffix("".join(suffix)) or name)


@command("dirname")
def dirname(process: Process) -> None:
    for path in process.needs_operands():
        process.print(os.path.dirname(path.rstrip("/") or path) or ".")
