"""Makes the Stop button raise KeyboardInterrupt in the running cell.

The worker can only hear of it while Python is suspended, so a timed SIGINT suspends Python briefly.
"""

import asyncio
import contextlib
import opcode
import signal
import sys
import time
import weakref
from collections.abc import Iterator
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

import _borch_host as host
from pyodide.ffi import can_run_sync
from torch._core.bridge import interrupt_waits, suspend, wait
from torch._core.cycles import are_loans_moved

_monitoring: Any = sys.monitoring  # type: ignore[attr-defined]
_TOOL = 4
stopped: "weakref.WeakSet[asyncio.Task[Any]]" = weakref.WeakSet()
"""The tasks that Stop has cancelled."""
_MODE_FILES = ("/grad_mode.py", "/autocast_mode.py", "/anomaly_mode.py")
# An exception raised here would be swallowed, hang the event loop, or leave a call half made.
_UNSAFE_FILES = (
    "/asyncio/",
    "/pyodide/",
    "/borch_kernel/",
    "/torch/_core/",
    "/torch/_numpy.py",
    *_MODE_FILES,
    "/_fork/process.py",
    "/IPython/core/",
    "weakref",
    "importlib",
)
# These lead from the end of a `with` block to its `__exit__`, which an exception among them would skip.
_UNSAFE_OPCODES = {
    opcode.opmap[name] for name in ("NOP", "SWAP", "LOAD_CONST", "CALL", "PUSH_EXC_INFO", "WITH_EXCEPT_START")
}
# The outermost frames of the event loop's turns, and of the kernel's other requests.
_SUSPENDABLE_ENTRIES = ("run_handle", "handle")
# Only the user's code goes deeper, and a million frames would take minutes to walk.
_DEEPEST_CALLBACK = 1000


class _State:
    depth = 0
    requested = False
    # How many tasks are paused now, and how often Stop has been pressed.
    paused = presses = 0
    awaiting_cell: "asyncio.Task[Any] | None" = None
    # What the user's code has asked of SIGINT. As in Jupyter, it lasts until the cell ends.
    handler: Any = signal.default_int_handler


@contextlib.contextmanager
def stoppable(task: "asyncio.Task[Any] | None" = None) -> Iterator[None]:
    """Marks the user's code as running. `task` runs it, if it is a cell that may `await`."""
    _State.depth += 1
    outer, _State.awaiting_cell = _State.awaiting_cell, task
    try:
        yield
    finally:
        _State.depth -= 1
        _State.awaiting_cell = outer
        _disarm()


def _disarm() -> None:
    _State.requested = False
    _monitoring.set_events(_TOOL, 0)


def _must_finish(code: CodeType) -> bool:
    """Whether all that `code` calls is unsafe too, in whatever file."""
    if code.co_name in ("__enter__", "__exit__") and code.co_filename.endswith(_MODE_FILES):
        return True
    return code.co_name in ("__del__", "_switch_process", "_on_tick") or "weakref" in code.co_filename


def _is_safe(frame: FrameType | None) -> bool:
    if frame is None or any(part in frame.f_code.co_filename for part in _UNSAFE_FILES):
        return False
    while frame is not None:
        if frame.f_code.co_name in ("run_code", "handle", "run_in_executor", "_outcome_of"):
            return True
        if _must_finish(frame.f_code):
            return False
        frame = frame.f_back
    return False


def _on_instruction(code: CodeType, offset: int) -> None:
    if code.co_code[offset] not in _UNSAFE_OPCODES and _is_safe(frame := sys._getframe(1)):
        _disarm()
        if _State.handler == signal.SIG_DFL:
            raise KeyboardInterrupt
        if _State.handler != signal.SIG_IGN:
            _State.handler(signal.SIGINT, frame)


def _may_suspend(frame: FrameType) -> bool:
    """`can_run_sync` alone is not enough: it stays true while a promise's callback runs outside of any task."""
    for _ in range(_DEEPEST_CALLBACK):
        if frame.f_back is None:
            if frame.f_code.co_name not in _SUSPENDABLE_ENTRIES:
                return False
            break
        frame = frame.f_back
    return bool(can_run_sync()) and not host.isBeneathJavaScript()


def _on_tick(number: int, frame: FrameType | None) -> None:
    # Code that is near the recursion limit must not be pushed over it by chance.
    try:
        _pause(frame)
    except RecursionError:
        return


def _pause(frame: FrameType | None) -> None:
    if not _State.depth or frame is None or are_loans_moved() or not _may_suspend(frame):
        return
    if not any(part in frame.f_code.co_filename for part in ("/asyncio/", "/pyodide/", "/stop.py")):
        presses = _State.presses
        _State.paused += 1
        try:
            suspend(host.breathe())
        finally:
            _State.paused -= 1
        # Several of a pool's functions may be busy at once, and one that outlived the cell would never pause again.
        if _State.presses > presses and any(
            f.f_code.co_name == "run_in_executor" for f, _ in walk_stack(frame)
        ):
            _State.requested = True
    # Armed from here, since code that is suspended at the time would not be instrumented.
    if _State.requested:
        _monitoring.set_events(_TOOL, _monitoring.events.INSTRUCTION)


def interrupt() -> None:
    """Called by the worker, so always while the user's code is suspended."""
    if not _State.depth:
        return
    # A wait cannot call the handler and then go on, so it is left to finish unless Stop is pressed again.
    if _State.handler not in (signal.default_int_handler, signal.SIG_DFL) and not _State.requested:
        _State.requested = True
        return
    _State.presses += 1
    task = _State.awaiting_cell
    is_awaiting = task is not None and not task.get_coro().cr_running and task.cancel()  # type: ignore[union-attr]
    if task is not None and is_awaiting:
        stopped.add(task)
    # What a cell awaits may be busy, as a function under `asyncio.to_thread` is, and hear of no cancellation.
    if not interrupt_waits() and (_State.paused or not is_awaiting):
        _State.requested = True


def forget_handler() -> None:
    _State.handler = signal.default_int_handler


def _keep_ticks() -> None:
    """A handler that took the real SIGINT would be called at every tick, and Stop would never be heard."""
    real_set, real_get = signal.signal, signal.getsignal

    def set_handler(signalnum: int, handler: Any) -> Any:
        if signalnum != signal.SIGINT:
            return real_set(signalnum, handler)
        before, _State.handler = _State.handler, handler
        return before

    def get_handler(signalnum: int) -> Any:
        return _State.handler if signalnum == signal.SIGINT else real_get(signalnum)

    real_set(signal.SIGINT, _on_tick)
    vars(signal).update(signal=set_handler, getsignal=get_handler)


def install() -> None:
    blocking_sleep = time.sleep

    def sleep(seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        wait(host.sleep(float(seconds))) if can_run_sync() else blocking_sleep(seconds)

    time.sleep = sleep  # type: ignore[assignment]
    _monitoring.use_tool_id(_TOOL, "stop button")
    _monitoring.register_callback(_TOOL, _monitoring.events.INSTRUCTION, _on_instruction)
    _keep_ticks()
