"""The one file that touches `js` and `pyodide.ffi`: the runtime's entry points, and waiting for promises."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import _borch_bridge as runtime
import js
from pyodide.ffi import can_run_sync, run_sync

Message = list[Any]

_members: dict[str, Any] = {}
_samples = _members, lambda: None, (-3, 2**40 + 1, [0.5, "é"], slice(None, True, 0))
_extension = runtime.install(*map(id, _samples))

Handle: Any = _members["Handle"]
call: Callable[..., Message] = _members["call"]
resume: Callable[..., Message] = _members["resume"]
abandon: Callable[[int], None] = runtime.abandon
release: Callable[[int], None] = runtime.release
take_returned: Callable[[], str] = runtime.takeReturned
held_for_one_tensor: Callable[[], str] = runtime.heldForOneTensor
unpin: Callable[[int, bool], None] = runtime.unpin
look_up: Callable[[str, str], str] = runtime.lookUp
list_surface: Callable[[str], str] = runtime.list
_wait: Callable[[int], bool] = _members["wait"]

page = js
"""The worker's global scope, for the few features that only the browser has."""


def introduce(**objects: object) -> None:
    """Names the objects that `borch_ts/bridge/cpython/` makes, reads or hands work to."""
    for role, value in objects.items():
        _extension.introduce(role, id(value))


def introduce_constant(name: str, value: object) -> None:
    _extension.introduceConstant(name, id(value))


def introduce_plain_class(cls: type) -> None:
    _extension.introducePlainClass(id(cls))


def shorten(function: Callable[..., Any], op: int, form: str = "call", *, asks: bool = True) -> None:
    """Makes the usual calls of `function` go straight to `op`, which is all that its code may do with them.

    `borch_ts/bridge/cpython/forms.ts` has the forms. If it `asks`, its code runs for subclasses of `Tensor`.
    """
    _extension.shortenOp(id(function), op, form, asks)


def ask_about_every_call(wanted: bool) -> None:
    """Whether the shortened functions that ask run their own code, even for plain tensors."""
    _extension.askAboutEveryCall(wanted)


def shorten_item_of_size(function: Callable[..., Any]) -> None:
    _extension.shortenItemOfSize(id(function))


def shorten_member_of_module(function: Callable[..., Any], tables: tuple[str, ...]) -> None:
    _extension.shortenMemberOfModule(id(function), id(tables))


def shorten_call_of_module(
    function: Callable[..., Any], method: str, tables: tuple[str, ...], global_tables: tuple[object, ...]
) -> None:
    _extension.shortenCallOfModule(*map(id, (function, method, "__getattribute__", tables, global_tables)))


class _Wakeup(asyncio.Future[None]):
    """Tells its one waiter at once. Going through the event loop would cost ten times as much."""

    interrupted = False
    _waiter: Callable[[Any], object] | None = None

    def add_done_callback(self, fn: Callable[[Any], object], /, *, context: Any = None) -> None:
        self._waiter = fn
        if self.done():
            fn(self)

    def fire(self) -> None:
        self.set_result(None)
        if self._waiter is not None:
            self._waiter(self)


_sleeping: dict[object, _Wakeup] = {}


def _wake(key: object) -> None:
    if wakeup := _sleeping.pop(key, None):
        wakeup.fire()


def interrupt_waits() -> bool:
    """Raises KeyboardInterrupt in all code that is waiting. Returns whether there was any."""
    wakeups = list(_sleeping.values())
    _sleeping.clear()
    for wakeup in wakeups:
        wakeup.interrupted = True
        wakeup.fire()
    return runtime.interruptWaits() or bool(wakeups)


def _need_frames(count: int) -> None:
    if count:
        _need_frames(count - 1)


def suspend(awaitable: Awaitable[Any]) -> Any:
    """`run_sync` for a wait that a desktop would not have: the tasks that run meanwhile see none of our modes."""
    modes = runtime.setModesAside()
    try:
        return run_sync(awaitable)
    finally:
        runtime.takeUpModes(modes)


def _check_can_wait() -> None:
    if not can_run_sync():
        raise RuntimeError(
            "This code was called directly from JavaScript, so it cannot wait for the GPU. "
            "Call it through `callPromising`, or schedule it with `asyncio.ensure_future`."
        )


def wait(promise: Awaitable[Any]) -> Any:
    """The value of a JavaScript promise."""
    pending = asyncio.ensure_future(promise)
    _check_can_wait()
    # Pyodide would report a RecursionError inside `run_sync` as a failed conversion.
    _need_frames(20)
    wakeup = _sleeping[pending] = _Wakeup()
    try:
        # Only now, since a pause for Stop may let the wake-up come at any point after this call.
        pending.add_done_callback(_wake)
        suspend(wakeup)
    finally:
        _sleeping.pop(pending, None)
    if wakeup.interrupted:
        raise KeyboardInterrupt
    return pending.result()


def wait_for_task(task: int) -> None:
    _check_can_wait()
    if _wait(task):
        raise KeyboardInterrupt
