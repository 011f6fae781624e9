"""`asyncio.run` and its kin on the tab's one event loop, which is always running."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable
from contextlib import AbstractContextManager
from typing import Any

from pyodide.ffi import run_sync
from pyodide.webloop import WebLoop, WebLoopPolicy

from .stop import stoppable, stopped

# Tasks inherit it, which tells those of one runner from the notebook's others.
_owner = contextvars.ContextVar[object]("owner")


async def _outcome_of(work: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """A task that raised KeyboardInterrupt or SystemExit would pass it to the event loop, and not to its caller."""
    try:
        return await work, None
    except BaseException as error:
        return None, error


def _run_until_complete(
    loop: WebLoop, future: Awaitable[Any], context: contextvars.Context | None = None
) -> Any:
    task = loop.create_task(_outcome_of(future), context=context)
    with stoppable(task):
        value, error = run_sync(task)
    if error is None:
        return value
    raise KeyboardInterrupt if isinstance(error, asyncio.CancelledError) and task in stopped else error


class Runner(AbstractContextManager["Runner"]):
    """As on a desktop, closing it cancels the tasks that were left behind, so none fails in a later cell."""

    def __init__(self, *, debug: bool | None = None, loop_factory: Any = None) -> None:
        pass

    def get_loop(self) -> Any:
        return asyncio.get_running_loop()

    def run(self, coro: Awaitable[Any], *, context: contextvars.Context | None = None) -> Any:
        if not inspect.isawaitable(coro):
            raise TypeError("An asyncio.Future, a coroutine or an awaitable is required")
        context = context or contextvars.copy_context()
        context.run(_owner.set, self)
        return _run_until_complete(self.get_loop(), coro, context)

    def close(self) -> None:
        tasks: set[Any] = asyncio.all_tasks(self.get_loop())
        if left := [task for task in tasks if task.get_context().get(_owner) is self and task.cancel()]:
            _run_until_complete(self.get_loop(), asyncio.wait(left))

    def __exit__(self, *exception: object) -> None:
        self.close()


def _run(main: Awaitable[Any], **options: Any) -> Any:
    with Runner(**options) as runner:
        return runner.run(main)


def install() -> None:
    loop = asyncio.get_event_loop()
    vars(asyncio).update(run=_run, Runner=Runner)
    WebLoop.run_until_complete = _run_until_complete
    # A task of a second loop could not wait for anything, since `sleep` and the rest use the running one.
    WebLoopPolicy.new_event_loop = lambda policy: loop
    # It prints a task's exception at once, though the task may yet be awaited. asyncio tells of one that never is.
    WebLoop._decrement_in_progress = lambda loop, future=None: None
