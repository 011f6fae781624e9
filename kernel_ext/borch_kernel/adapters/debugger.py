"""`breakpoint()` is IPython's debugger, as in Jupyter, and no debugger stops in the kernel's own code.

That code runs amid the user's: at Stop's ticks, in `print`, and in the event loop while a cell waits.
"""

import bdb
import os
import sys
from types import FrameType
from typing import Any

from pyodide_kernel import ipython_shell

from ..shell import LIBRARY_FILES

_KERNEL_FILES = (*LIBRARY_FILES, "/lib/ipython.zip/")
_STANDARD_FILES = (f"{os.path.dirname(bdb.__file__)}/", "<frozen ")


def _is_users(frame: FrameType | None) -> bool:
    """The standard library works for whoever called it."""
    while frame is not None:
        file = frame.f_code.co_filename
        if any(part in file for part in _KERNEL_FILES):
            return False
        if not file.startswith(_STANDARD_FILES):
            return True
        frame = frame.f_back
    return False


def _set_trace(*, header: str | None = None, commands: list[str] | None = None) -> None:
    debugger = ipython_shell.debugger_cls()
    if header is not None:
        debugger.message(header)
    debugger.set_trace(sys._getframe(1), commands=commands)


def adapt(pdb: Any) -> None:
    dispatch, converse, get_stack = pdb.Pdb.trace_dispatch, pdb.Pdb.cmdloop, pdb.Pdb.get_stack
    used: set[Any] = set()
    stopped: set[Any] = set()

    def trace_dispatch(self: Any, frame: FrameType, event: str, arg: object) -> Any:
        if not _is_users(frame):
            return None
        try:
            return dispatch(self, frame, event, arg)
        except bdb.BdbQuit:
            if self in stopped:
                raise KeyboardInterrupt from None
            raise

    def cmdloop(self: Any, intro: object = None) -> None:
        """Stop ends the cell, where pdb would prompt again."""
        used.add(self)
        stopped.discard(self)
        self.nosigint = True
        try:
            converse(self, intro)
        except KeyboardInterrupt:
            stopped.add(self)
            self.do_quit("")

    def users_stack(self: Any, frame: FrameType | None, traceback: object) -> tuple[list[Any], int]:
        stack, current = get_stack(self, frame, traceback)
        kept = [at for at, (one, _) in enumerate(stack) if at == current or _is_users(one)]
        return [stack[at] for at in kept], kept.index(current) if stack else current

    def end_with_the_cell(result: object) -> None:
        while used:
            used.pop().stop_trace()
        stopped.clear()

    pdb.Pdb.trace_dispatch, pdb.Pdb.cmdloop, pdb.Pdb.get_stack = trace_dispatch, cmdloop, users_stack
    pdb.set_trace = _set_trace
    ipython_shell.events.register("post_run_cell", end_with_the_cell)
