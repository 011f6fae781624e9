"""Adds each shell line that fails to its cell's reply. `borch-notebook check` asks for that."""

from pyodide_kernel import ipython_shell

from . import bash


def _add_to_reply(line: str, status: int, errors: str) -> None:
    # Many notebooks open with it, and it would hide the line that matters.
    if not line.startswith("nvidia-smi"):
        said = errors.strip().rpartition("\n")[2]
        failure = {"source": "failed_line", "line": line, "status": status, "said": said}
        ipython_shell.payload_manager.write_payload(failure, single=False)


def report() -> None:
    """`_exit_code` would not do: it holds only the last line's status."""
    bash.failure_listeners.append(_add_to_reply)
