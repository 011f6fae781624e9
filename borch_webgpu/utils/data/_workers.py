"""Workers without processes: they take turns in this one, each with the seed that PyTorch would give it.

Random augmentation so draws PyTorch's numbers, and leaves the main generator where PyTorch leaves it.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import Generator, get_rng_state, keep_alive, set_rng_state


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


_running: list[WorkerInfo] = []


def get_worker_info() -> WorkerInfo | None:
    """The worker that is loading the present sample, or None outside of any."""
    return _running[-1] if _running else None


class Worker:
    def __init__(self, info: WorkerInfo) -> None:
        self.info = info
        seeded = Generator().manual_seed(info.seed)
        self._states = keep_alive(seeded.get_state()), random.Random(info.seed).getstate()

    def run(self, job: Callable[..., Any], *args: Any) -> Any:
        self._swap_generators()
        _running.append(self.info)
        try:
            return job(*args)
        finally:
            _running.pop()
            self._swap_generators()

    def _swap_generators(self) -> None:
        ours, pythons = self._states
        self._states = keep_alive(get_rng_state()), random.getstate()
        set_rng_state(ours)
        random.setstate(pythons)
