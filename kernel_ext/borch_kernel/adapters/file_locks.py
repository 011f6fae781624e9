"""Emscripten's `flock` grants every lock, so it goes through `lockf`, which holds between kernels."""

import time
from typing import Any

_RETRY_SECONDS = 0.05


def adapt(fcntl: Any) -> None:
    attempt = fcntl.lockf

    def lockf(file: Any, operation: int, /, *span: int) -> None:
        """It waits in Python, where Stop can end it."""
        if operation & (fcntl.LOCK_NB | fcntl.LOCK_UN):
            attempt(file, operation, *span)
            return
        while True:
            try:
                attempt(file, operation | fcntl.LOCK_NB, *span)
                return
            except BlockingIOError:
                time.sleep(_RETRY_SECONDS)

    def flock(file: Any, operation: int, /) -> None:
        lockf(file, fcntl.LOCK_UN if operation & fcntl.LOCK_UN else operation)

    fcntl.lockf, fcntl.flock = lockf, flock
