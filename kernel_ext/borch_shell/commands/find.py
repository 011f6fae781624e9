"""find."""

import fnmatch
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

from ..paths import walk
from ..process import Failure, Process, command, integer, refuse_option


def _name(path: str) -> str:
    return os.path.basename(path.rstrip("/"))


_KINDS = {"f": os.path.isfile, "d": os.path.isdir, "l": os.path.islink}
_TESTS: dict[str, Callable[[str, Any], bool]] = {
    "-name": lambda path, pattern: fnmatch.fnmatchcase(_name(path), pattern),
    "-iname": lambda path, pattern: fnmatch.fnmatchcase(_name(path).lower(), pattern.lower()),
    "-path": fnmatch.fnmatchcase,
    "-type": lambda path, kind: _KINDS[kind](path),
    "-empty": lambda path, _: not (os.listdir(path) if os.path.isdir(path) else os.path.getsize(path)),
}
_WITH_VALUE = ("-name", "-iname", "-path", "-type", "-maxdepth", "-mindepth")
_ACTIONS = ("-print", "-delete", "-exec")
_OFFERED = (*_WITH_VALUE, "-empty", *_ACTIONS, "!", "-not", "-a", "-o")


def _tops(arguments: list[str]) -> list[str]:
    return list(
        itertools.takewhile(lambda word: not word.startswith("-") and word not in ("!", "("), arguments)
    )


def _terms(arguments: list[str]) -> Iterator[tuple[str, Any]]:
    words = iter(arguments[len(_tops(arguments)) :])
    for word in words:
        value: Any = None
        if not word.startswith(("-", "!", "(")):
            raise Failure(f"paths must precede expression: `{word}'")
        if word not in _OFFERED:
            refuse_option("find", word, " ".join(_OFFERED))
        if word in _WITH_VALUE and (value := next(words, None)) is None:
            raise Failure(f"missing argument to `{word}'")
        if word == "-type" and value not in _KINDS:
            refuse_option("find", f"-type {value}", "-type f, d or l")
        if word == "-exec":
            value = []
            while value[-1:] != [";"] and value[-2:] != ["{}", "+"]:
                value.append(next(words, None))
                if value[-1] is None or value == [";"]:
                    raise Failure("missing argument to `-exec'")
        yield word, value


def _checked(arguments: list[str]) -> list[str]:
    names = [name for name, _ in _terms(arguments)]
    if names[:1] == ["-o"] or names[-1:] in (["-o"], ["-a"], ["!"], ["-not"]):
        raise Failure("invalid expression")
    return arguments


@command("find", None, rewrite=_checked)
def find(process: Process) -> None:
    terms = list(_terms(process.operands))
    given = dict(terms)
    deepest = integer(given["-maxdepth"]) if "-maxdepth" in given else None
    shallowest = integer(given.get("-mindepth", "0"))
    batches: dict[tuple[str, ...], list[str]] = {}

    def call(words: list[str]) -> int:
        return process.shell.fork().call(words, process.streams)

    def apply(name: str, value: Any, path: str) -> bool:
        if name == "-print":
            process.print(path)
        elif name == "-delete" and path != ".":
            (os.rmdir if os.path.isdir(path) else os.remove)(path)
        elif name == "-exec" and value[-1] == ";":
            return call([word.replace("{}", path) for word in value[:-1]]) == 0
        elif name == "-exec":
            batches.setdefault(tuple(value[:-2]), []).append(path)
        return name not in _TESTS or _TESTS[name](path, value)

    def selects(path: str) -> bool:
        holds, negated = True, False
        for name, value in terms:
            if name == "-o" and holds:
                break
            if name in ("!", "-not"):
                negated = not negated
            else:
                holds, negated = name == "-o" or (holds and apply(name, value, path) != negated), False
        return holds

    if "-delete" in given:
        process.shell.host.await_storage()
    for top in _tops(process.operands) or ["."]:
        with process.trying(f"'{top}'"):
            for path, depth in walk(top, deepest, folders_last="-delete" in given):
                with process.trying(f"'{path}'"):
                    if depth >= shallowest and selects(path) and given.keys().isdisjoint(_ACTIONS):
                        process.print(path)
    for words, paths in batches.items():
        if call([*words, *paths]):
            process.status = 1
