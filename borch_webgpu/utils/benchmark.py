"""Times a statement, waiting for the GPU work that it queues."""

import statistics
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._core.forwarding import runtime


def _clock() -> float:
    runtime.synchronize()
    return time.perf_counter()


def _show(seconds: float) -> str:
    unit, size = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 0)) if seconds >= pair[1]
    )
    return f"{seconds / (size or 1e-9):.2f} {unit}"


@dataclass(repr=False)
class Measurement:
    """`raw_times` are the seconds that blocks of `number_per_run` runs took. The rest are for one run."""

    title: str
    number_per_run: int
    raw_times: list[float]

    @property
    def times(self) -> list[float]:
        return [seconds / self.number_per_run for seconds in self.raw_times]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.times)

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    def __repr__(self) -> str:
        blocks = len(self.raw_times)
        summary = f"{blocks} measurement{'s' * (blocks > 1)}, {self.number_per_run} runs per measurement"
        return f"{self.title}\n  {'Median: ' * (blocks > 1)}{_show(self.median)}\n  {summary}"


class Timer:
    """As `timeit.Timer`, with `torch` in scope and a warm-up, which is when shaders compile."""

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        *,
        timer: Callable[[], float] = _clock,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        num_threads: int = 1,
    ) -> None:
        if num_threads != 1:
            raise ValueError("Python in a browser tab has one thread, so num_threads must be 1")
        self._timer = timeit.Timer(stmt, setup, timer, {"torch": sys.modules["torch"], **(globals or {})})
        heading = ": ".join(filter(None, (label or stmt, sub_label)))
        self._title = "\n".join(filter(None, (heading, description)))

    def timeit(self, number: int = 1_000_000) -> Measurement:
        """Times one block of `number` runs."""
        self._timer.timeit(max(number // 100, 2))
        return Measurement(self._title, number, [self._timer.timeit(number)])

    def blocked_autorange(self, *, min_run_time: float = 0.2) -> Measurement:
        """Times blocks, each long enough to hide the clock's own cost, for `min_run_time` seconds."""
        self._timer.timeit(2)
        number = 1
        while (seconds := self._timer.timeit(number)) < min_run_time / 20:
            number *= 10
        times = [seconds]
        while sum(times) < min_run_time:
            times.append(self._timer.timeit(number))
        return Measurement(self._title, number, times)
