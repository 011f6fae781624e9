"""Makes batches of a data set, in the main process or in a worker."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ._collate import default_collate
from .dataset import fetch, fetch_collated
from .sampler import batched


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


running: list[WorkerInfo] = []


def get_worker_info() -> WorkerInfo | None:
    """The worker that is loading the present sample, or None outside of any."""
    return running[-1] if running else None


@dataclass
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any]
    is_batched: bool
    batch_size: int | None
    drop_last: bool

    def load(self, key: Any) -> Any:
        """The batch at a list of indices, or the sample at one."""
        if not self.is_batched:
            return self.collate(self.dataset[key])
        batch = fetch_collated(self.dataset, key) if self.collate is default_collate else None
        return self.collate(fetch(self.dataset, key)) if batch is None else batch

    def stream(self) -> Iterator[Any]:
        """The batches of an iterable data set."""
        samples = iter(self.dataset)
        return map(
            self.collate, batched(samples, self.batch_size, self.drop_last) if self.batch_size else samples
        )
