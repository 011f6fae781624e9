"""python and pip, which run in the kernel's own interpreter."""

import contextvars
import os
import platform
import re
import runpy
import sys
import traceback
import warnings
from typing import Any

from ..fresh import fresh_interpreter
from ..process import Failure, Process, Unsupported, command
from ..streams import printing_to


@command("pip pip3", None)
def pip(process: Process) -> int:
    with printing_to(process.stdout, process.stderr):
        return process.shell.host.pip(process.operands)


def _only_pip(arguments: list[str]) -> list[str]:
    if arguments[:1] != ["pip"]:
        raise Unsupported("uv: only `uv pip` is supported in a browser tab")
    # It means what is always so here: there is no virtual environment.
    return [word for word in arguments[1:] if word != "--system"]


command("uv", None, rewrite=_only_pip)(pip)


def _options_end_at_the_program(arguments: list[str]) -> list[str]:
    for at, word in enumerate(arguments):
        if word == "--":
            break
        if at > 0 and re.fullmatch(r"-[uB]*W", arguments[at - 1]):
            continue
        if word == "-" or not word.startswith("-"):
            is_value = at > 0 and re.fullmatch(r"-[uB]*[cm]", arguments[at - 1])
            at += bool(is_value)
        elif re.fullmatch(r"-[uB]*[cm].+", word, re.S):
            at += 1
        else:
            continue
        return [*arguments[:at], "--", *arguments[at:]]
    return arguments


def _program(process: Process) -> tuple[list[str], str, bytes | None]:
    """`sys.argv`, the first place to import from, and the source unless it is a module's."""
    arguments = process.operands
    if process.has("m"):
        return ["-m", *arguments], os.getcwd(), None
    if process.has("c"):
        return ["-c", *arguments], "", os.fsencode(process.options.value("c"))
    if not arguments or arguments[0] == "-":
        return arguments or [""], "", process.stdin.read()
    try:
        with open(arguments[0], "rb") as file:
            return arguments, os.path.dirname(os.path.realpath(arguments[0])), file.read()
    except OSError as error:
        raise Failure(f"can't open file {os.path.abspath(arguments[0])!r}: {error.strerror}") from None


def _execute(process: Process, source: bytes | None, namespace: dict[str, Any]) -> int:
    try:
        warnings._processoptions(process.options.get("W", []))  # type: ignore[attr-defined]
        if source is None:
            # This is what `python -m` itself calls.
            runpy._run_module_as_main(process.options.value("m"))  # type: ignore[attr-defined]
        else:
            name = {"-c": "<string>", "-": "<stdin>", "": "<stdin>"}.get(sys.argv[0])
            if name is None:
                name = namespace["__file__"] = os.path.join(os.getcwd(), sys.argv[0])
            exec(compile(source, name, "exec", dont_inherit=True), namespace)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return (ending.code or 0) % 256
        print(ending.code, file=sys.stderr)
    except Exception as error:
        traceback.print_exception(process.shell.host.explain(error))
    else:
        return 0
    return 1


# Output is never buffered and bytecode never written, as -u and -B ask.
@command("python python3", "c= m= W= u B V|version", rewrite=_options_end_at_the_program, error_status=2)
def python(process: Process) -> int:
    if process.has("V"):
        process.print(f"Python {platform.python_version()}")
        return 0
    if (module := process.options.value("m")) in ("pip", "uv"):
        return process.shell.call([module, *process.operands], process.streams)
    arguments, home, source = _program(process)
    with fresh_interpreter(arguments, home, process.shell.environment, process.streams) as namespace:
        # NumPy's print options, among others, are context variables.
        return contextvars.Context().run(_execute, process, source, namespace)
