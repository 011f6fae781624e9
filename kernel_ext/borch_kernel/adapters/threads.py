"""A tab's Python has one thread. What needs a second says so, where it would otherwise hang."""

import asyncio
import concurrent.futures
from types import ModuleType
from typing import Any

from pyodide.webloop import WebLoop


def _start(thread: Any) -> None:
    raise RuntimeError(
        "can't start new thread: a browser tab has only one. Call the function directly, "
        "or give it to a concurrent.futures.ThreadPoolExecutor, which runs its work in turn."
    )


def run_in_executor(loop: Any, executor: Any, function: Any, *args: Any) -> "asyncio.Future[Any]":
    try:
        done = (executor or concurrent.futures.ThreadPoolExecutor()).submit(function, *args)
    except KeyboardInterrupt:
        # This is how Stop travels between tasks.
        raise asyncio.CancelledError from None
    return asyncio.wrap_future(done, loop=loop)


def adapt(module: ModuleType) -> None:
    timed_wait = module.Condition.wait

    # Events, queues, semaphores and futures all wait here.
    def wait(condition: Any, timeout: float | None = None) -> bool:
        if timeout is None:
            raise RuntimeError(
                "This would wait for ever: a browser tab has one thread, and a pool runs each task to its end "
                "as soon as it is submitted. Submit the work that is waited for first."
            )
        return timed_wait(condition, timeout)

    WebLoop.run_in_executor = run_in_executor
    module.Thread.start = _start
    module.Condition.wait = wait
