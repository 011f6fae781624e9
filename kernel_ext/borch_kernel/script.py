"""Makes the next cell a script, as `python FILE` runs one. `borch-notebook run` asks for that."""

import os
import sys
import warnings
from typing import Any

from pyodide_kernel import ipython_shell as shell


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) % 256
    print(code, file=sys.stderr)
    return 1


def begin(argv: list[str]) -> None:
    show = shell.showtraceback

    def show_or_exit(*args: Any, **keywords: Any) -> None:
        error = sys.exception()
        if isinstance(error, SystemExit):
            shell.payload_manager.write_payload({"source": "ask_exit", "status": _exit_status(error.code)})
        else:
            show(*args, **keywords)

    sys.argv = argv
    sys.path.insert(0, os.getcwd())
    # IPython's own `exit` and `quit` take no status.
    shell.user_ns.update(__file__=os.path.abspath(argv[0]), exit=sys.exit, quit=sys.exit)
    shell.showtraceback = show_or_exit
    shell.ast_node_interactivity = "none"
    shell.execution_count = 1
    warnings.filterwarnings("ignore", "To exit: use")
