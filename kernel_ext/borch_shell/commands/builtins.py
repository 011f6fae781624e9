"""Commands that act on the shell itself."""

import os
import re
import time

from .. import conditions, syntax
from ..absent import working_commands
from ..interpreter import LoopJump, Shell
from ..process import Exit, Failure, Process, Unsupported, command, integer, refuse_option
from ..streams import decoded

_SETTINGS = {"errexit": "e", "nounset": "u", "xtrace": "x", "pipefail": "pipefail"}


@command("true : false", None)
def constant(process: Process) -> int:
    return int(process.name == "false")


@command("cd")
def cd(process: Process) -> None:
    variables = process.shell.variables
    if len(process.operands) > 1:
        raise Failure("too many arguments")
    (target,) = process.operands or [variables.get("HOME", "")]
    if target == "-" and "OLDPWD" not in variables:
        raise Failure("OLDPWD not set")
    with process.trying(target):
        os.chdir(variables["OLDPWD"] if target == "-" else target or ".")
        variables["OLDPWD"], variables["PWD"] = variables.get("PWD", ""), os.getcwd()
        if target == "-":
            process.print(os.getcwd())


@command("pwd", "L P")
def pwd(process: Process) -> None:
    process.print(os.getcwd())


@command("export")
def export(process: Process) -> None:
    for operand in process.needs_operands():
        name, equals, value = operand.partition("=")
        if not name.isidentifier():
            raise Failure(f"`{operand}': not a valid identifier")
        process.shell.exported.add(name)
        if equals:
            process.shell.variables[name] = value


@command("unset")
def unset(process: Process) -> None:
    for name in process.operands:
        process.shell.variables.pop(name, None)
        process.shell.exported.discard(name)


@command("printenv env")
def printenv(process: Process) -> int:
    environment = process.shell.environment
    if process.name == "env" and process.operands:
        raise Unsupported("env: running a command is not supported in a browser tab. Leave out the word env")
    for name in filter(environment.__contains__, process.operands or environment):
        process.print(environment[name] if process.operands else f"{name}={environment[name]}")
    return int(not environment.keys() >= set(process.operands))


def _settings(arguments: list[str]) -> list[str]:
    """`-eo pipefail` as `-e -pipefail`."""
    found, remaining = [], iter(arguments)
    for argument in remaining:
        for letter in argument[1:] if argument.startswith(("-", "+")) else "?":
            setting = _SETTINGS.get(next(remaining, "")) if letter == "o" else letter
            if setting not in _SETTINGS.values():
                refuse_option("set", " ".join(arguments), "-e -u -x -o pipefail")
            found.append(f"{argument[0]}{setting}")
    return found


@command("set", None, rewrite=_settings)
def set_(process: Process) -> None:
    settings = process.shell.settings
    for change in process.needs_operands():
        (settings.add if change[0] == "-" else settings.discard)(change[1:])


@command("exit", None)
def exit_(process: Process) -> None:
    raise Exit(integer(process.operands[0]) % 256 if process.operands else process.shell.status)


def _no_levels(arguments: list[str]) -> list[str]:
    if arguments:
        raise Unsupported("bash: leaving several loops at once is not supported in a browser tab")
    return arguments


@command("break continue", None, rewrite=_no_levels)
def jump(process: Process) -> None:
    if process.shell.loops:
        raise LoopJump(process.name)
    process.warn("only meaningful in a loop")


@command("read", "r")
def read(process: Process) -> int:
    line = decoded(process.stdin.readline())
    if "\\" in line and not process.has("r"):
        raise Unsupported("read: a backslash is not supported in a browser tab without -r")
    names = process.operands
    values = re.split(r"[ \t]+", line.strip(" \t\n"), maxsplit=len(names) - 1) if len(names) > 1 else []
    values = values or [line.strip(" \t\n" if names else "\n")]
    process.shell.variables.update(zip(names or ["REPLY"], values + [""] * len(names), strict=False))
    return int(not line.endswith("\n"))


def _known_conditions(arguments: list[str]) -> list[str]:
    known = conditions.UNARY | conditions.BINARY
    for index, word in enumerate(arguments):
        before, after = ["", *arguments][index], [*arguments, ""][index + 1]
        is_operand = before in known or after in conditions.BINARY
        if re.fullmatch(r"-[A-Za-z]{1,2}|[()<>]", word) and word not in known and not is_operand:
            refuse_option("test", word, " ".join(known))
    return arguments


@command("test [", None, rewrite=_known_conditions, error_status=2)
def test(process: Process) -> int:
    if process.name == "[" and process.operands[-1:] != ["]"]:
        raise Failure("missing `]'")
    return int(not conditions.holds(process.operands[: -1 if process.name == "[" else None]))


@command("which")
@command("command", "v")
def which(process: Process) -> int:
    if process.name == "command" and not process.has("v"):
        raise Unsupported("command: only `command -v` is supported in a browser tab")
    offered = working_commands()
    for name in filter(offered.__contains__, process.operands):
        process.print(f"/bin/{name}")
    return int(not offered >= set(process.needs_operands()))


@command("sleep")
def sleep(process: Process) -> None:
    for operand in process.needs_operands():
        if not (interval := re.fullmatch(r"(\d+\.?\d*|\.\d+)([smh]?)", operand)):
            raise Failure(f"invalid time interval '{operand}'")
        time.sleep(float(interval[1]) * {"m": 60, "h": 3600}.get(interval[2], 1))


def _options_end_at_the_script(arguments: list[str]) -> list[str]:
    count = next((at for at, word in enumerate(arguments) if not re.match(r"--?\w", word)), len(arguments))
    return arguments if "--" in arguments[: count + 1] else [*arguments[:count], "--", *arguments[count:]]


@command("bash sh", "c s e u x", rewrite=_options_end_at_the_script, error_status=127)
def bash(process: Process) -> int:
    arguments = process.operands
    if process.has("c"):
        source, *arguments = process.needs_operands()
    else:
        if process.has("s") or not arguments:
            arguments = ["-", *arguments]
        with process.open(arguments[0]) as file:
            source = decoded(file.read())
    outer = process.shell
    shell = Shell(outer.host, outer.environment, arguments or [process.name])
    shell.settings = process.options.keys() & set("eux")
    return shell.run_to_exit(syntax.parse(source, shell.host), process.streams)


@command("source .")
def source(process: Process) -> int:
    if len(process.needs_operands()) > 1:
        raise Unsupported("source: arguments are not supported in a browser tab")
    with process.open(process.operands[0]) as file:
        script = syntax.parse(decoded(file.read()), process.shell.host)
    return process.shell.execute(script, process.streams)
