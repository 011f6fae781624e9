"""Makes the next cell a script, as `python FILE` runs one. `borch-notebook run` asks for that."""

import ast
import atexit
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


def _is_python(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError:
        return False
    return True


def begin(argv: list[str]) -> None:
    show, transform = shell.showtraceback, shell.transform_cell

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
    # IPython would take `>>> ` out of a string. Only a script with `!` or `%` lines needs its help.
    shell.transform_cell = lambda source: source if _is_python(source) else transform(source)
    # The kernel's own handlers are not for `end` to run.
    atexit._clear()
    shell.ast_node_interactivity = "none"
    shell.execution_count = 1
    warnings.filterwarnings("ignore", "To exit: use")


def end() -> None:
    atexit._run_exitfuncs()
