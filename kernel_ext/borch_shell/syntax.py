"""Reads a script, and refuses it before any of it runs if it needs something that we lack."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from .arithmetic import OPERATORS
from .conditions import BINARY, UNARY
from .process import COMMANDS, Host, Unsupported, check_options

Node = dict[str, Any]
"""A node of unbash's syntax tree."""

_LACKING = {
    "ArithmeticCommand": "(( ))",
    "ArithmeticCommandExpansion": "$( ) inside $(( ))",
    "ArithmeticFor": "for (( ))",
    "ArithmeticTernary": "? : inside $(( ))",
    "ArrayValue": "an array",
    "Case": "case",
    "Coproc": "coproc",
    "ExtendedGlob": "an extended glob",
    "FileDescriptorVariable": "a named file descriptor",
    "Function": "a shell function",
    "LocaleString": '$" "',
    "ProcessSubstitution": "process substitution",
    "Select": "select",
}
_LACKING_BUILTINS = "alias declare eval exec getopts let local popd pushd readonly shopt trap typeset umask"
_LACKING_VARIABLES = r"[-$!]|BASH\w+|EUID|FUNCNAME|LINENO|OSTYPE|PIPESTATUS|PPID|RANDOM|SECONDS|UID"
_PLAIN_PARTS = ("Literal", "Glob", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted")


def _nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _nodes(child)


def _is_plain(word: Node) -> bool:
    return word["type"] == "Word" and all(part["type"] in _PLAIN_PARTS for part in _nodes(word.get("parts")))


def _lacking(node: Node) -> str | None:
    match node:
        case {"type": kind} if kind in _LACKING:
            return _LACKING[kind]
        case {"background": True}:
            return "running in the background (&)"
        case {"type": "FileDescriptor", "value": number} if number > 2:
            return f"file descriptor {number}"
        case {"type": "Redirect", "operator": "<>" | "<&" as operator}:
            return operator
        case {"operator": ">&", "target": {"value": target}} if re.fullmatch(r"-|[03-9]|\d\d+", target):
            return f">&{target}"
        case {"type": "Command", "name": {"value": name}} if name in _LACKING_BUILTINS.split():
            return name
        case (
            {"type": "Assignment", "name": "IFS", "value": {"value": _}}
            | {"type": "Assignment" | "ParameterExpansion", "index": _}
            | {"type": "ParameterExpansion", "prefix": "!"}
            | {"type": "ParameterExpansion", "prefix": "#", "parameter": "@" | "*"}
        ):
            return node["text"]
        case {"type": "ParameterExpansion", "operation": {"operator": operator}} if (
            operator not in ("-", ":-", "#", "##", "%", "%%") or node["parameter"] in "@*"
        ):
            return node["text"]
        case {"type": "SimpleExpansion" | "ParameterExpansion", "text": text} if re.fullmatch(
            _LACKING_VARIABLES, node.get("parameter", text[1:])
        ):
            return text
        case {"type": "CommandExpansion", "text": text} if re.match(r"(\$\(|`)\s*<", text):
            return text
        case {"type": "Glob", "text": text} if "[:" in text:
            return text
        case {"type": "BraceExpansion", "text": text} if not re.fullmatch(
            r"\{(-?\d+\.\.-?\d+|[^{}\\]*,[^{}\\]*)\}", text
        ):
            return text
        case {"type": "ArithmeticBinary" | "ArithmeticUnary", "operator": sign} if sign not in OPERATORS:
            return f"{sign} inside $(( ))"
        case {"type": "TestUnary" | "TestBinary", "operator": sign} if sign not in UNARY | BINARY:
            return f"{sign} inside [[ ]]"
    return None


def _check_options(node: Node) -> None:
    """Those after an expansion are known only when the command runs."""
    words = [part for part in [node["name"], *node["suffix"]] if part["type"] in ("Word", "Assignment")]
    known = [word["value"] for word in itertools.takewhile(_is_plain, words)]
    if known and known[0] in COMMANDS:
        check_options(known[0], known[1:])


def _check(node: Node) -> None:
    if node.get("errors"):
        raise Unsupported(f"bash: syntax error: {node['errors'][0]['message']}")
    if lacking := _lacking(node):
        raise Unsupported(f"bash: {lacking} is not supported in a browser tab")
    if node.get("type") == "Command" and "name" in node:
        _check_options(node)


def parse(source: str, host: Host) -> Node:
    # A script that was saved on Windows runs like any other.
    script = json.loads(host.parse(source.removeprefix("\ufeff").replace("\r\n", "\n")))
    try:
        for node in _nodes(script):
            _check(node)
    except Unsupported as lack:
        lack.outcome = "No part of this line or script was run"
        raise
    return script
