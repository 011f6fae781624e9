"""Runs a script's tree. There is one thread, so the commands of a pipeline take turns."""

import contextlib
import copy
import fnmatch
import io
import itertools
import os
import re
import shlex
import sys
import time
from collections.abc import Iterator
from typing import Any

from . import conditions, syntax
from .absent import Absent
from .paths import same_folder
from .process import COMMANDS, Exit, Failure, Host, Process, Unsupported, check_options, reason
from .streams import Streams, decoded, encoded
from .syntax import Node
from .words import Words


class LoopJump(Exception):
    """`break` or `continue`, which is its argument."""


class Shell:
    def __init__(self, host: Host, environment: dict[str, str], arguments: list[str]) -> None:
        self.host, self.arguments = host, arguments
        self.variables = {**environment, "PWD": os.getcwd()}
        self.exported = set(self.variables)
        # The letters that `set` takes, and "pipefail".
        self.settings: set[str] = set()
        self.status = 0
        self.loops = 0
        self._tested = 0
        self._substitution_status = 0

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if name in self.exported}

    def look_up(self, name: str) -> str | None:
        if name.isdecimal():
            return self.arguments[int(name)] if int(name) < len(self.arguments) else None
        given = self.arguments[1:]
        special = {"?": str(self.status), "#": str(len(given)), "@": " ".join(given), "*": " ".join(given)}
        return special.get(name, self.variables.get(name))

    def variable(self, name: str) -> str:
        value = self.look_up(name)
        if value is None and "u" in self.settings:
            raise Failure(f"{name}: unbound variable")
        return value or ""

    def fork(self) -> "Shell":
        child = copy.copy(self)
        child.variables, child.exported = dict(self.variables), set(self.exported)
        child.settings, child.loops = set(self.settings), 0
        return child

    def run_to_exit(self, node: Node, streams: Streams) -> int:
        with same_folder():
            try:
                return self.execute(node, streams)
            except Exit as ending:
                return ending.status
            except Failure as failure:
                streams.stderr.write(encoded(f"bash: {failure}\n"))
                return 1

    def substitute(self, script: Node, streams: Streams) -> str:
        child, output = self.fork(), io.BytesIO()
        child.settings.discard("e")
        self.status = self._substitution_status = child.run_to_exit(script, streams._replace(stdout=output))
        return decoded(output.getvalue()).rstrip("\n")

    def call(self, words: list[str], streams: Streams) -> int:
        return Process(self, streams, _command_named(words[0]), words[1:]).run()

    def execute(self, node: Node, streams: Streams) -> int:
        self.status = self._dispatch(node, streams)
        is_negated = any(prefix["type"] == "Negation" for prefix in node.get("prefixes", ()))
        can_fail = node["type"] in ("Command", "Pipeline", "Subshell", "TestCommand") and not is_negated
        if self.status and can_fail and "e" in self.settings and not self._tested:
            raise Exit(self.status)
        return self.status

    def _dispatch(self, node: Node, streams: Streams) -> int:
        match node["type"]:
            case "Script" | "CompoundList":
                statuses = [self.execute(statement["command"], streams) for statement in node["commands"]]
                return statuses[-1] if statuses else 0
            case "Command":
                return self._simple(node, streams)
            case "Pipeline":
                return self._pipeline(node, streams)
            case "AndOr":
                return self._and_or(node, streams)
            case "Subshell":
                return self.fork().run_to_exit(node["body"], streams)
            case "BraceGroup":
                return self.execute(node["body"], streams)
            case "Redirected":
                with contextlib.ExitStack() as files:
                    redirected = self._redirect(node["redirects"], streams, files)
                    return self.execute(node["command"], redirected) if redirected else 1
            case "If":
                for branch in (node, *node["elif"]):
                    if self._test(branch["clause"], streams) == 0:
                        return self.execute(branch["then"], streams)
                return self.execute(node["else"], streams) if "else" in node else 0
            case "For" | "While":
                return self._loop(node, streams)
            case "TestCommand":
                return int(not _holds(node["expression"], Words(self, streams)))
        raise Unsupported(f"bash: {node['type']} is not supported in a browser tab")

    def _test(self, node: Node, streams: Streams) -> int:
        """Runs a command whose failure the script expects, so that `set -e` lets it pass."""
        self._tested += 1
        try:
            return self.execute(node, streams)
        finally:
            self._tested -= 1

    def _and_or(self, node: Node, streams: Streams) -> int:
        first, *rest = node["commands"]
        status = self._test(first, streams)
        for operator, following in zip(node["operators"], rest, strict=True):
            if (status == 0) == (operator == "&&"):
                status = (self.execute if following is rest[-1] else self._test)(following, streams)
        return status

    def _pipeline(self, node: Node, streams: Streams) -> int:
        prefixes = [prefix["type"] for prefix in node["prefixes"]]
        stages, started, statuses, stdin = node["commands"], time.monotonic(), [], streams.stdin
        for stage, operator in itertools.zip_longest(stages, node["operators"]):
            stdout = io.BytesIO() if operator else streams.stdout
            piped = Streams(stdin, stdout, stdout if operator == "|&" else streams.stderr)
            alone = len(stages) == 1
            statuses.append(self._test(stage, piped) if alone else self.fork().run_to_exit(stage, piped))
            stdin = io.BytesIO(stdout.getvalue()) if operator else None
        if "Time" in prefixes:
            minutes, seconds = divmod(time.monotonic() - started, 60)
            streams.stderr.write(encoded(f"\nreal\t{minutes:.0f}m{seconds:.3f}s\n"))
        status = next(filter(None, reversed(statuses)), 0) if "pipefail" in self.settings else statuses[-1]
        return int(not status) if prefixes.count("Negation") % 2 else status

    def _turns(self, loop: Node, streams: Streams) -> Iterator[None]:
        if loop["type"] == "While":
            while (self._test(loop["clause"], streams) == 0) == (loop["kind"] == "while"):
                yield
            return
        values = Words(self, streams).fields(*loop["wordlist"]) if "wordlist" in loop else self.arguments[1:]
        for value in values:
            self.variables[loop["name"]["value"]] = value
            yield

    def _loop(self, node: Node, streams: Streams) -> int:
        status = 0
        self.loops += 1
        for _ in self._turns(node, streams):
            try:
                status = self.execute(node["body"], streams)
            except LoopJump as jump:
                status = 0
                if jump.args == ("break",):
                    break
        self.loops -= 1
        return status

    def _simple(self, node: Node, streams: Streams) -> int:
        words, self._substitution_status = Words(self, streams), 0
        redirects = [part for part in node["prefix"] + node["suffix"] if "operator" in part]
        given = [part for part in [node.get("name"), *node["suffix"]] if part and "operator" not in part]
        arguments = words.fields(*given)
        assignments = [part for part in node["prefix"] if "operator" not in part]
        with contextlib.ExitStack() as undo:
            for assignment in assignments:
                if arguments:
                    undo.enter_context(self._exporting(assignment["name"]))
                self.variables[assignment["name"]] = words.assigned(assignment)
            if "x" in self.settings:
                shown = [
                    f"{part['name']}={shlex.quote(self.variables[part['name']])}" for part in assignments
                ]
                for line in filter(None, [*shown, shlex.join(arguments)]):
                    streams.stderr.write(encoded(f"+ {line}\n"))
            if arguments:
                # A file is not emptied for the sake of a command that will be refused.
                check_options(_command_named(arguments[0]), arguments[1:])
            redirected = self._redirect(redirects, streams, undo)
            if redirected is None:
                return 1
            return self.call(arguments, redirected) if arguments else self._substitution_status

    @contextlib.contextmanager
    def _exporting(self, name: str) -> Iterator[None]:
        """For `NAME=value command`, where the value lasts for the one command."""
        before, was_exported = self.variables.get(name), name in self.exported
        self.exported.add(name)
        try:
            yield
        finally:
            self.variables.pop(name, None)
            if before is not None:
                self.variables[name] = before
            if not was_exported:
                self.exported.discard(name)

    def _redirect(self, redirects: list[Node], streams: Streams, files: contextlib.ExitStack) -> Any:
        """The streams after the redirections, or None if one of them failed."""
        current, words = list(streams), Words(self, streams)
        for redirect in redirects:
            operator = redirect["operator"]
            numbers = [redirect.get("descriptor", {}).get("value", 0 if operator[0] == "<" else 1)]
            if redirect["type"] != "Redirect":
                is_string = operator == "<<<"
                text = words.text(redirect["target"]) + "\n" if is_string else words.here_document(redirect)
                current[numbers[0]] = io.BytesIO(encoded(text))
                continue
            targets = words.fields(redirect["target"])
            if len(targets) != 1:
                current[2].write(encoded(f"bash: {redirect['target']['text']}: ambiguous redirect\n"))
                return None
            standard = dict(zip(("/dev/stdin", "/dev/stdout", "/dev/stderr"), current, strict=True))
            if operator == ">&" and targets[0] in ("1", "2"):
                standard[targets[0]] = current[int(targets[0])]
            elif "&" in operator:
                numbers = [1, 2]
            # Output is unbuffered, so that the next command finds it in the file.
            buffering = -1 if operator == "<" else 0
            mode = "rb" if operator == "<" else "ab" if operator.endswith(">>") else "wb"
            try:
                file = standard.get(targets[0]) or files.enter_context(open(targets[0], mode, buffering))  # noqa: SIM115
            except OSError as error:
                current[2].write(encoded(f"bash: {targets[0]}: {reason(error)}\n"))
                return None
            for number in numbers:
                current[number] = file
        return Streams(*current)


def _command_named(word: str) -> str:
    name = "python" if word == sys.executable else re.sub(r"^(/usr(/local)?)?/bin/", "", word)
    name = re.sub(r"^(python3|pip3)\.\d+$", r"\1", name)
    if name not in COMMANDS:
        raise Absent(name)
    return name


def _holds(test: Node, words: Words) -> bool:
    match test:
        case {"type": "TestUnary"}:
            return conditions.UNARY[test["operator"]](words.text(test["operand"]))
        case {"operator": "=" | "==" | "!=" as operator}:
            return fnmatch.fnmatchcase(words.text(test["left"]), words.pattern(test["right"])) == (
                operator != "!="
            )
        case {"type": "TestBinary"}:
            return conditions.BINARY[test["operator"]](words.text(test["left"]), words.text(test["right"]))
        case {"type": "TestLogical"}:
            return (all if test["operator"] == "&&" else any)(
                _holds(part, words) for part in test["operands"]
            )
        case {"type": "TestNot"}:
            return _holds(test["operand"], words) != len(test["negations"]) % 2
    return _holds(test["expression"], words)


def run(source: str, host: Host, streams: Streams) -> int:
    """Runs a script as `bash -c` would, and returns its exit status."""
    try:
        script = syntax.parse(source, host)
        return Shell(host, dict(os.environ), ["bash"]).run_to_exit(script, streams)
    except Unsupported as lack:
        streams.stderr.write(encoded(f"{lack}. {lack.outcome}.\n"))
        return lack.status
