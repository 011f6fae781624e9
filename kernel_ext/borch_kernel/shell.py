"""The shell's differences from the stock one: errors, magics and the cell's life."""

import asyncio
import json
import os
import sys
import types
from collections.abc import Callable
from typing import Any

import _borch_host as host
from IPython.core.autocall import ZMQExitAutocall
from IPython.utils.PyColorize import theme_table, token_from_str
from pyodide.ffi import JsException, JsProxy, run_sync
from pyodide_kernel.interpreter import Interpreter
from torch._core.bridge import wait

from . import archives, console, packages, stop

SHELL_ARCHIVE = "/lib/shell.zip"
LIBRARY_FILES = ("/lib/borch.zip", *archives.COMPANIONS.values(), SHELL_ARCHIVE, "/pyodide/webloop.py")
# A raised recursion limit can leave a million frames, which IPython would take an hour to format.
MOST_FRAMES = 1000
# Recursion through `except` chains a thousand exceptions.
LONGEST_CHAIN = 20

before_storing: list[Callable[[], None]] = []
"""What writes in batches finishes here, when a cell, a shell command or a widget's callback ends."""


def store_files() -> None:
    for finish in before_storing:
        finish()
    if failures := run_sync(host.storeFiles()):
        raise OSError(failures)


def _shorten_traceback(error: BaseException) -> None:
    # With BORCH_TRACEBACKS set, the library's own frames are shown too.
    hidden = () if os.environ.get("BORCH_TRACEBACKS") else LIBRARY_FILES
    kept, traceback = [], error.__traceback__
    while traceback is not None:
        if not any(part in traceback.tb_frame.f_code.co_filename for part in hidden):
            kept.append(traceback)
        traceback = traceback.tb_next
    if len(kept) > MOST_FRAMES:
        error.add_note(f"{len(kept) - MOST_FRAMES} more frames in the middle are not shown.")
        del kept[MOST_FRAMES // 2 : -MOST_FRAMES // 2]
    for entry in reversed(kept):
        traceback = types.TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = traceback


def as_shown(error: BaseException) -> BaseException:
    if isinstance(error, asyncio.CancelledError):
        error = KeyboardInterrupt().with_traceback(error.__traceback__)
    if (
        isinstance(error, ModuleNotFoundError)
        and error.name
        and error.name.partition(".")[0] not in sys.modules
    ):
        error.msg = f"No module named '{error.name}'. {packages.advice_for(error.name.partition('.')[0])}"
        error.args = (error.msg,)
        error.__notes__ = []
    if isinstance(error, RecursionError) and str(error).startswith("Stack overflow"):
        error.args = (
            f"maximum recursion depth exceeded: the browser's stack is full{str(error).partition(')')[2]}",
        )
    link = error
    for _ in range(LONGEST_CHAIN):
        _shorten_traceback(link)
        last, earlier = link, link.__cause__ or link.__context__
        if earlier is None:
            return error
        link = earlier
    last.__cause__ = last.__context__ = None
    last.add_note("The exceptions before this one are not shown.")
    return error


class Shell(Interpreter):
    keepkernel_on_exit = False
    _last_traceback: dict[str, Any] | None

    def ask_exit(self) -> None:
        """As in Jupyter, the cell runs to its end first."""
        if not self.keepkernel_on_exit:
            host.exit()

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> Any:
        console.claim_input()
        with stop.stoppable(asyncio.current_task() if async_ else None):
            return await super().run_code(code_obj, result, async_=async_)

    async def run_ast_nodes(self, *args: Any, **keywords: Any) -> Any:
        failed = await super().run_ast_nodes(*args, **keywords)
        stop.forget_handler()
        try:
            store_files()
        except OSError:
            self.showtraceback(exception_only=True)
            return True
        return failed

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **keywords: Any) -> None:
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if error is not None:
            shown = as_shown(error)
            exc_tuple = (type(shown), shown, shown.__traceback__)
        failure = self._last_traceback
        super().showtraceback(exc_tuple, *args, **keywords)
        # What a widget has caught does not fail the cell that it happened in.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("ipywidgets."):
            self._last_traceback = failure
            caught = {"source": "widget_error", "ename": type(error).__name__, "evalue": str(error)}
            self.payload_manager.write_payload(caught)

    def _showtraceback(self, etype: type, evalue: BaseException, stb: list[str]) -> None:
        """It is sent at once, since an Output widget takes only what comes while it is entered."""
        super()._showtraceback(etype.__name__, evalue, stb)
        host.showError(json.dumps(self._last_traceback))

    def show_usage_error(self, error: BaseException) -> None:
        """An unknown magic fails its cell, as in Jupyter."""
        self._showtraceback(type(error), error, [f"UsageError: {error}"])


def borchjs(line: str, cell: str) -> None:
    """Runs the cell as JavaScript beside borch.ts, whose exports (`torch`, `nn`, `scope`, ...) are in scope.

    `%%borchjs name` stores the value that the cell returns in the Python variable `name`.
    """
    try:
        result = wait(host.runScript(cell))
    except JsException as error:
        raise RuntimeError(f"in JavaScript, {error.name}: {error.message}") from None
    if line.strip():
        Shell.instance().user_ns[line.strip()] = result.to_py() if isinstance(result, JsProxy) else result


async def _nothing_to_preload(code: str) -> None:
    """Packages load when an import really runs, so a cell's text need not be searched for them."""


def install(shell: Any) -> None:
    shell.__class__ = Shell
    Shell._instance = shell
    # Static analysis cannot see forwarded names, and `dir()` can.
    shell.Completer.use_jedi = False
    # The debugger would print these in exact colours, which the page cannot fit to its theme.
    named = {token_from_str("Keyword"): "bold ansigreen", token_from_str("Comment"): "ansicyan"}
    theme_table[shell.colors].extra_style |= named
    shell.kernel.lite_transform_manager.line_transforms = []
    sys.modules["pyodide_kernel.kernel"]._load_packages_from_imports = _nothing_to_preload  # type: ignore[attr-defined]
    shell.exiter = ZMQExitAutocall(shell)
    shell.push({"exit": shell.exiter, "quit": shell.exiter}, interactive=False)
    shell.register_magic_function(borchjs, "cell")
