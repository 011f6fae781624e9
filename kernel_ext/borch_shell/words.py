"""Turns a word of the script into arguments: braces, ~, variables, $( ), splitting and globs."""

import fnmatch
import glob
import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from . import arithmetic
from .streams import Streams
from .syntax import Node

if TYPE_CHECKING:
    from .interpreter import Shell


class _Piece(NamedTuple):
    text: str
    globs: bool = False
    splits: bool = False


_BETWEEN_ARGUMENTS = _Piece(" ", splits=True)


def _literal(text: str) -> Node:
    return {"type": "Literal", "value": text, "text": text}


def _parts(word: Node) -> list[Node]:
    return word.get("parts") or [{**_literal(word["value"]), "text": word.get("text", "")}]


def _alternatives(part: Node) -> list[list[Node]]:
    if part["type"] != "BraceExpansion":
        return [[part]]
    inside = part["text"][1:-1]
    if "," not in inside:
        ends = inside.split("..")
        first, last = map(int, ends)
        width = max(map(len, ends)) if any(re.match(r"-?0\d", end) for end in ends) else 0
        step = 1 if first <= last else -1
        return [[_literal(str(number).zfill(width))] for number in range(first, last + step, step)]
    found: list[list[Node]] = [[]]
    for child in part.get("parts") or [_literal(inside)]:
        if child["type"] != "Literal":
            found[-1].append(child)
            continue
        for index, text in enumerate(child["value"].split(",")):
            found += [[]] if index else []
            found[-1] += [{**_literal(text), "type": "Glob"}] if text else []
    return found


def _pattern(pieces: list[_Piece]) -> str:
    return "".join(text.replace("[^", "[!") if globs else glob.escape(text) for text, globs, _ in pieces)


def _split(pieces: Iterator[_Piece]) -> list[list[_Piece]]:
    fields: list[list[_Piece]] = [[]]
    for piece in pieces:
        for index, text in enumerate(re.split(r"[ \t\n]+", piece.text) if piece.splits else [piece.text]):
            fields += [[]] if index else []
            if text or not piece.splits:
                fields[-1].append(piece._replace(text=text))
    return [field for field in fields if field]


class Words:
    def __init__(self, shell: "Shell", streams: Streams) -> None:
        self._shell, self._streams = shell, streams

    def fields(self, *words: Node) -> list[str]:
        found = []
        for word in words:
            if word["type"] == "Assignment":
                found.append(f"{word['name']}={self.assigned(word)}")
                continue
            for choice in itertools.product(*map(_alternatives, _parts(word))):
                for field in _split(self._pieces([*itertools.chain(*choice)])):
                    is_pattern = any(globs and re.search(r"[*?[]", text) for text, globs, _ in field)
                    matches = sorted(glob.glob(_pattern(field))) if is_pattern else []
                    found += matches or ["".join(piece.text for piece in field)]
        return found

    def text(self, word: Node) -> str:
        """The word as one string, neither split nor matched against files."""
        return "".join(piece.text for piece in self._pieces(_parts(word)))

    def pattern(self, word: Node) -> str:
        return _pattern([*self._pieces(_parts(word))])

    def assigned(self, assignment: Node) -> str:
        before = self._shell.variables.get(assignment["name"], "") if assignment.get("append") else ""
        return before + self.text(assignment["value"])

    def here_document(self, redirect: Node) -> str:
        def unindented(text: str, first: bool) -> str:
            if redirect["operator"] == "<<":
                return text
            return re.sub(r"\n\t+", "\n", text.lstrip("\t") if first else text)

        body = redirect["body"]
        if redirect["delimiter"]["quoted"]:
            return unindented(body["text"], True)
        return "".join(
            re.sub(r"\\([$`\\])|\\\n", r"\1", unindented(part["text"], index == 0))
            if part["type"] == "Literal"
            else self.text({"parts": [part]})
            for index, part in enumerate(body.get("parts") or [_literal(body["text"])])
        )

    def _pieces(self, parts: list[Node], quoted: bool = False) -> Iterator[_Piece]:
        for index, part in enumerate(parts):
            match part["type"]:
                case "Literal" if not (index or quoted) and re.match(r"~(/|$)", part["text"]):
                    yield _Piece(self._shell.variable("HOME") + part["value"][1:])
                case "Literal" | "SingleQuoted" | "AnsiCQuoted":
                    yield _Piece(part["value"])
                case "Glob":
                    yield _Piece(part["value"], globs=not quoted)
                case "BraceExpansion":
                    yield _Piece(part["text"])
                case "DoubleQuoted":
                    yield from self._pieces(part["parts"] or [_literal("")], quoted=True)
                case _ if quoted and part["text"] in ("$@", "${@}"):
                    for position, argument in enumerate(self._shell.arguments[1:]):
                        yield from [_BETWEEN_ARGUMENTS, _Piece(argument)][not position :]
                case "ParameterExpansion" if self._takes_default(part):
                    yield _Piece("", splits=not quoted)
                    default = _parts(part["operation"]["operand"])
                    for inner in default:
                        bare = inner["type"] == "Literal" and "\\" not in inner["text"] and not quoted
                        for piece in self._pieces([inner], quoted):
                            yield piece._replace(splits=True) if bare else piece
                case _:
                    yield _Piece(self._value(part), globs=not quoted, splits=not quoted)

    def _takes_default(self, part: Node) -> bool:
        value = self._shell.look_up(part["parameter"])
        operator = part.get("operation", {}).get("operator")
        return (operator == "-" and value is None) or (operator == ":-" and not value)

    def _value(self, part: Node) -> str:
        match part["type"]:
            case "CommandExpansion":
                return self._shell.substitute(part["script"], self._streams)
            case "ArithmeticExpansion":
                return str(arithmetic.evaluate(part, self._shell.variable, self.text))
        value = self._shell.variable(part.get("parameter", part["text"][1:]))
        if part.get("prefix") == "#":
            return str(len(value))
        if part.get("operation", {}).get("type") != "Remove":
            return value
        operator, pattern = part["operation"]["operator"], self.pattern(part["operation"]["operand"])
        cuts = [(value[:at], value[at:]) for at in range(len(value) + 1)]
        if operator[0] == "%":
            cuts = [(end, start) for start, end in reversed(cuts)]
        kept = [rest for removed, rest in cuts if fnmatch.fnmatchcase(removed, pattern)] or [value]
        return kept[0] if len(operator) == 1 else kept[-1]
