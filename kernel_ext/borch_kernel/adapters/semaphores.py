"""`multiprocessing`'s locks, semaphores and events, for one process. Pyodide lacks the C module that they stand on."""

import importlib
import sys
import time
from types import ModuleType

_RECURSIVE = 0


class SemLock:
    SEM_VALUE_MAX = 2**31 - 1
    # With no name, nothing tries to start the process that removes named semaphores.
    name = None
    handle = 0

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._value, self._held = value, 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        if not (self.kind == _RECURSIVE and self._held):
            if self._is_zero() and block:
                if timeout is None:
                    raise RuntimeError(
                        "This would wait for ever: a browser tab has one process and one thread."
                    )
                time.sleep(max(timeout, 0))
            if self._is_zero():
                return False
            self._value -= 1
        self._held += 1
        return True

    def release(self) -> None:
        if self.kind == _RECURSIVE and not self._held:
            raise AssertionError("attempt to release recursive lock not owned by thread")
        if self._value >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        if not (self.kind == _RECURSIVE and self._held):
            self._value += 1

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return self._value == 0


def sem_unlink(name: str) -> None:
    raise FileNotFoundError(f"No semaphore is named {name}")


def adapt(multiprocessing: ModuleType) -> None:
    """Only the locks get to see it. joblib, and so scikit-learn, would take it for a sign that processes work."""
    sys.modules["_multiprocessing"] = sys.modules[__name__]
    try:
        importlib.import_module("multiprocessing.synchronize")
    finally:
        del sys.modules["_multiprocessing"]
