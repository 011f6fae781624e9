"""Splits a cell into its Python and its shell commands, without running it."""

import ast
import contextlib
import re
import shlex
import textwrap
import warnings
from dataclasses import dataclass, field

CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n?")
PYTHON_MAGICS = {"time", "timeit", "capture", "prun"}
SHELL_MAGICS = {"bash", "sh", "script", "system", "sx"}
# `!ls`, `files = !ls`, `%pip list`, and the bare `pip install` that IPython also takes.
ESCAPED_LINE = re.compile(
    r"^([ \t]*)(?:(?:[\w, ]+=[ \t]*)?(?:!+(?!=)|%(?=[a-z]))|(?=pip install ))((?:.*\\\n)*.*)", re.M
)


@dataclass
class Cell:
    statements: list[ast.stmt] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)
    """The words of each shell command and line magic."""
    conditional_commands: list[list[str]] = field(default_factory=list)
    """The same, of those inside a block of Python."""
    writes: str | None = None
    """The file that `%%writefile` makes of it."""
    text: str = ""
    """What it puts in that file."""


def _statements(source: str) -> list[ast.stmt] | None:
    with (
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(source).body
    return None


def _salvage(source: str) -> list[ast.stmt]:
    """An exercise may have blanks, or the syntax may be newer than this Python's. Most lines still parse."""
    joined = re.sub(r"\bimport\s*\([^)]*\)", lambda names: re.sub(r"#.*|\n", " ", names[0]), source)
    return [statement for line in joined.splitlines() for statement in _statements(line.strip()) or []]


def _commands(script: str) -> list[list[str]]:
    commands: list[list[str]] = []
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        words.whitespace_split = True
        commands.append([])
        with contextlib.suppress(ValueError):
            for word in words:
                commands[-1].append(word) if word.strip(";&|") else commands.append([])
    return [words for words in commands if words]


def parse(source: str) -> Cell:
    cell = Cell()
    source = source.replace("\r\n", "\n")
    if magic := CELL_MAGIC.match(source):
        name, body = magic[1], source[magic.end() :]
        if name in SHELL_MAGICS:
            return Cell(commands=_commands(body))
        if name in ("writefile", "file"):
            cell.writes = next((words[-1] for words in _commands(magic[2])), "")
            cell.text = body
        if name not in PYTHON_MAGICS and not (cell.writes or "").endswith(".py"):
            return cell
        source = body

    def unescape(line: re.Match[str]) -> str:
        indent, command = line.groups()
        name, _, rest = command.partition(" ")
        if name in PYTHON_MAGICS and _statements(rest.strip()):
            return indent + rest.strip()
        (cell.conditional_commands if indent else cell.commands).extend(_commands(command))
        return f"{indent}pass"

    if (statements := _statements(source)) is None:
        python = ESCAPED_LINE.sub(unescape, textwrap.dedent(source))
        statements = _statements(python) or _salvage(python)
    cell.statements = statements
    return cell
