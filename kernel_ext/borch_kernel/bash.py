"""Hands `!` lines, `%%bash` and `os.system` to `borch_shell`, which is fetched at its first use."""

import io
import os
import sys
from collections.abc import Callable
from typing import TextIO

import _borch_host as host
from IPython.core import interactiveshell
from torch._core.bridge import wait

from . import packages
from .shell import SHELL_ARCHIVE, as_shown, store_files

# Each is given the source, its status and the end of its errors.
failure_listeners: list[Callable[[str, int, str], None]] = []


class _NotStored(Exception):
    """An OSError would fail one command, and the script would go on to the next."""


def _await_storage() -> None:
    try:
        store_files()
    except OSError as error:
        raise _NotStored(error) from None


def run_bash(
    source: str, stdout: TextIO, stderr: TextIO, stdin: str | None = None, interactive: bool = False
) -> int:
    """Returns the exit status. With no `stdin`, a Python script's `input` asks the user."""
    if SHELL_ARCHIVE not in sys.path:
        wait(host.fetchArchive(os.path.basename(SHELL_ARCHIVE)))
        sys.path.append(SHELL_ARCHIVE)
    from borch_shell import Host, Streams, Terminal, run

    kernel = Host(lambda text: wait(host.parseBash(text)), packages.pip_command, as_shown, _await_storage)
    shown = Terminal(stdout, interactive)
    streams = Streams(shown if stdin is None else io.BytesIO(stdin.encode()), shown, Terminal(stderr))
    try:
        status = run(source, kernel, streams)
    except _NotStored as failure:
        raise failure.args[0] from None
    for listener in failure_listeners if status else []:
        listener(source, status, streams.stderr.recent)
    return status


def _system(line: str) -> int:
    # Jupyter runs the line in a terminal, where errors are printed like the rest.
    return run_bash(line, sys.stdout, sys.stdout, interactive=True)


def _output_of(line: str) -> str:
    output = io.StringIO()
    run_bash(line, output, output)
    return output.getvalue()


def install() -> None:
    # IPython expands the line's variables, and hands it to these.
    vars(interactiveshell).update(system=_system, getoutput=_output_of)
    os.system = lambda command: _system(os.fsdecode(command)) << 8
