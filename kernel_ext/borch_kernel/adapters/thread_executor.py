"""`ThreadPoolExecutor` runs each task as it is submitted."""

import contextvars
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType
from typing import Any

import torch


def as_in_a_thread(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """A thread has modes and context variables of its own."""
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False):
        return contextvars.Context().run(function, *args, **keywords)


def adapt(module: ModuleType) -> None:
    def start_worker(executor: Any) -> None:
        worker = executor._create_worker_context()
        try:
            as_in_a_thread(worker.initialize)
        except Exception:
            module._base.LOGGER.critical("Exception in initializer:", exc_info=True)
            executor._initializer_failed()
        executor._has_started = True

    def submit(executor: Any, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        if executor._broken:
            raise module.BrokenThreadPool(executor._broken)
        if executor._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if not hasattr(executor, "_has_started"):
            start_worker(executor)
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        try:
            if executor._broken:
                raise module.BrokenThreadPool(executor._broken)
            result = as_in_a_thread(function, *args, **keywords)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)
        return future

    module.ThreadPoolExecutor.submit = submit
