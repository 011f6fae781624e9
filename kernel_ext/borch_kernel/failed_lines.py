"""Adds each shell line that fails to its cell's reply. `borch-notebook check` asks for that."""

import sys
from typing import Any, TextIO

from pyodide_kernel import ipython_shell

from .shell import run_bash

_KEPT_LETTERS = 2000


class _Overheard:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self.text = stream, ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-_KEPT_LETTERS:]
        return self._stream.write(text)


def _run_and_report(source: str, stdout: TextIO, stderr: TextIO, *args: Any, **keywords: Any) -> int:
    errors: Any = _Overheard(stderr)
    if status := run_bash(source, stdout, errors, *args, **keywords):
        said = errors.text.strip().rpartition("\n")[2]
        failure = {"source": "failed_line", "line": source, "status": status, "said": said}
        ipython_shell.payload_manager.write_payload(failure, single=False)
    return status


def report() -> None:
    """`_exit_code` would not do: it holds only the last line's status."""
    for name, module in list(sys.modules.items()):
        if name.startswith("borch_kernel.") and name != __name__ and hasattr(module, "run_bash"):
            vars(module)["run_bash"] = _run_and_report
