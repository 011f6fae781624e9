"""`multiprocessing.pool.ThreadPool` runs each job as it is given."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from .processes import refuse
from .thread_executor import as_in_a_thread


class _RunningQueue:
    """Stands for the pool's queue of tasks, and for the threads that would empty it."""

    def __init__(self, results: dict[int, Any]) -> None:
        self._results = results

    def put(self, job: tuple[Iterable[Any], Callable[[int], None] | None]) -> None:
        tasks, set_length = job
        count = 0
        for number, index, function, args, keywords in tasks:
            try:
                outcome = True, as_in_a_thread(function, *args, **keywords)
            except Exception as error:
                outcome = False, error
            self._results[number]._set(index, outcome)
            count += 1
        if set_length:
            set_length(count)


def adapt(module: ModuleType) -> None:
    def start(pool: Any, processes: int | None = None, initializer: Any = None, initargs: Any = ()) -> None:
        if processes is not None and processes < 1:
            raise ValueError("Number of processes must be at least 1")
        pool._processes, pool._cache = processes or 1, {}
        pool._pool, pool._taskqueue = [None] * pool._processes, _RunningQueue(pool._cache)
        if initializer is not None:
            as_in_a_thread(initializer, *initargs)
        pool._state = module.RUN

    def close(pool: Any) -> None:
        pool._state = module.CLOSE

    def join(pool: Any) -> None:
        if pool._state == module.RUN:
            raise ValueError("Pool is still running")

    module.Pool._state = module.INIT
    module.Pool.__init__ = refuse
    threads = module.ThreadPool
    threads.__init__, threads.close, threads.terminate, threads.join = start, close, close, join
    # The stock one warns of the threads that a pool leaves behind.
    threads.__del__ = lambda pool: None
