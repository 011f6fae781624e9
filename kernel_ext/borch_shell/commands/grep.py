"""grep."""

import fnmatch
import os
import re
from collections.abc import Iterator

from ..paths import walk
from ..process import Failure, Process, Unsupported, command
from ..streams import decoded

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
}
_TOKEN = r"\[\^?\]?(?:\[:\w+:\]|[^]])*\]|\\.|."


def _bracket_member(found: re.Match[str]) -> str:
    if found[1] and found[1] not in _CLASSES:
        raise Unsupported(f"grep: {found[0]} is not supported in a browser tab")
    return _CLASSES[found[1]] if found[1] else re.escape(found[0])


def _from_posix(pattern: str, extended: bool) -> str:
    tokens = re.findall(_TOKEN, pattern)
    if not extended:
        # In a basic expression it is the backslash that makes these special.
        swapped = {f"\\{sign}": sign for sign in "+?|(){}"} | {sign: f"\\{sign}" for sign in "+?|(){}"}
        tokens = [swapped.get(token, token) for token in tokens]
    translated = []
    for before, token, after in zip(["(", *tokens], tokens, [*tokens[1:], ")"], strict=False):
        if len(token) > 1 and token[0] == "[":
            token = "[" + re.sub(r"\[:(\w+):\]|[\\[&~|]", _bracket_member, token[1:])
        elif token in (r"\<", r"\>"):
            token = r"\b(?=\w)" if token == r"\<" else r"\b(?<=\w)"
        elif re.fullmatch(r"\\[^\W\dwWsSbB]", token):
            token = token[1]
        elif token == "*" and before in "(|^":
            token = "" if extended else r"\*"
        elif not extended and ((token == "^" and before not in "(|") or (token == "$" and after not in ")|")):
            token = re.escape(token)
        translated.append(token)
    return "".join(translated)


def _expression(process: Process) -> re.Pattern[str]:
    patterns = "\n".join(process.options.get("e") or [process.needs_operands().pop(0)]).split("\n")
    if process.has("F") or process.name == "fgrep":
        patterns = [re.escape(pattern) for pattern in patterns]
    elif not process.has("P"):
        patterns = [_from_posix(pattern, process.has("E") or process.name == "egrep") for pattern in patterns]
    frame = "^(?:{})$" if process.has("x") else r"(?<!\w)(?:{})(?!\w)" if process.has("w") else "{}"
    try:
        return re.compile(frame.format("|".join(patterns)), re.IGNORECASE if process.has("i") else 0)
    except re.error as error:
        raise Failure(f"invalid regular expression: {error.msg}") from None


def _files(process: Process) -> Iterator[str]:
    def is_included(path: str) -> bool:
        patterns = process.options.get("include", ["*"])
        return any(fnmatch.fnmatchcase(os.path.basename(path), pattern) for pattern in patterns)

    for top in process.operands or ["." if process.has("r") else "-"]:
        if process.has("r") and os.path.isdir(top):
            paths = (path if process.operands else path[2:] for path, _ in walk(top) if os.path.isfile(path))
            yield from filter(is_included, paths)
        elif top == "-" or is_included(top):
            yield top


def _longest_matches(expression: re.Pattern[str], line: str, posix: bool) -> Iterator[str]:
    """Of several alternatives Python takes the first that matches, and POSIX the longest."""
    end, has_choice = 0, posix and "|" in expression.pattern
    while end <= len(line) and (found := expression.search(line, end)):
        ends = range(len(line), found.end(), -1) if has_choice else []
        end = next((at for at in ends if expression.fullmatch(line, found.start(), at)), found.end())
        if end > found.start():
            yield line[found.start() : end]
        else:
            end += 1


def _show(
    process: Process, expression: re.Pattern[str], label: str, lines: list[str], hits: list[int]
) -> None:
    around = process.options.number("C", 0)
    before, after = process.options.number("B", around), process.options.number("A", around)
    shown = {at for hit in hits for at in range(max(hit - before, 0), min(hit + after + 1, len(lines)))}
    matching = set(hits)
    for position, at in enumerate(sorted(shown)):
        if position and process.has("A", "B", "C") and at - 1 not in shown:
            process.print("--")
        mark = ":" if at in matching else "-"
        start = (label and label + mark) + (f"{at + 1}{mark}" if process.has("n") else "")
        only = process.has("o")
        for text in _longest_matches(expression, lines[at], not process.has("P")) if only else [lines[at]]:
            process.print(start + text)


@command(
    "grep egrep fgrep",
    "E|extended-regexp F|fixed-strings P|perl-regexp e|regexp= i|ignore-case v|invert-match w|word-regexp "
    "x|line-regexp c|count l|files-with-matches o|only-matching q|quiet n|line-number h|no-filename "
    "H|with-filename r|R|recursive a|text m|max-count= A|after-context= B|before-context= C|context= include=",
    error_status=2,
)
def grep(process: Process) -> int:
    expression, found, has_shown = _expression(process), False, False
    several = len(process.operands) > 1 or (process.has("r") and all(map(os.path.isdir, process.operands)))
    for path in _files(process):
        with process.trying(path), process.open(path) as file:
            text, name = decoded(file.read()), "(standard input)" if path == "-" else path
            lines = text.removesuffix("\n").split("\n") if text else []
            hits = [at for at, line in enumerate(lines) if bool(expression.search(line)) != process.has("v")]
            if (most := process.options.number("m", -1)) >= 0:
                hits = hits[:most]
            label = name if process.has("H") or (several and not process.has("h")) else ""
            found |= bool(hits)
            if process.has("q"):
                if found:
                    return 0
            elif process.has("l"):
                process.print(f"{name}\n" * bool(hits), end="")
            elif process.has("c"):
                process.print(f"{label and label + ':'}{len(hits)}")
            elif hits and "\0" in text and not process.has("a"):
                process.warn(f"{name}: binary file matches")
            elif hits:
                if has_shown and process.has("A", "B", "C"):
                    process.print("--")
                _show(process, expression, label, lines, hits)
                has_shown = True
    return process.status or int(not found)
