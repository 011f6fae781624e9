"""A loader's workers. They are dealt the batches as PyTorch's are, and each loads one when it is wanted."""

import contextlib
import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self

from ..._fork import Copier, Process, Snapshot
from ..._tensor import Tensor
from ._collate import default_collate
from ._fetcher import Fetcher, WorkerInfo, running
from .dataloader import _BaseDataLoaderIter
from .dataset import IterableDataset, is_inert

_END = object()


def _tensors_in(batch: Any) -> Iterator[Tensor]:
    if isinstance(batch, Tensor):
        yield batch
    elif isinstance(batch, (tuple, list, dict)):
        for item in batch.values() if isinstance(batch, dict) else batch:
            yield from _tensors_in(item)


class _Worker:
    """What a worker process holds. Each has a copy of one of these."""

    def __init__(self, fetcher: Fetcher, initialize: Callable[[int], None] | None) -> None:
        self._fetcher, self._initialize = fetcher, initialize
        self._info: WorkerInfo | None = None
        self._epoch = -1

    def load(self, identity: tuple[int, int, int], epoch: int, key: Any) -> Any:
        is_new = self._info is None
        self._info = self._info or WorkerInfo(*identity, self._fetcher.dataset)
        running.append(self._info)
        try:
            if is_new and self._initialize:
                self._initialize(self._info.id)
            return self._sent(self._batch(epoch, key))
        finally:
            running.pop()

    def _batch(self, epoch: int, key: Any) -> Any:
        if not isinstance(self._fetcher.dataset, IterableDataset):
            return self._fetcher.load(key)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, iter(())
            self._batches = self._fetcher.stream()
        return next(self._batches, _END)

    def _sent(self, batch: Any) -> Any:
        """`batch` as it arrives in another process, where it is no part of the data set."""
        is_new = self._fetcher.collate is default_collate
        if any(tensor.requires_grad and (is_new or not tensor.is_leaf) for tensor in _tensors_in(batch)):
            raise RuntimeError(
                "A batch from a DataLoader worker requires grad, and autograd does not support crossing "
                "process boundaries. Call detach() on the samples, or use num_workers=0."
            )
        return batch if is_new else Copier(is_lazy=False)(batch)


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    """The passes over a loader that one set of workers makes."""

    def __init__(self, loader: Any, fetcher: Fetcher, seed: int) -> None:
        self._loader = loader
        self._seed, self._count = seed, loader.num_workers
        self._ahead = loader.prefetch_factor * self._count
        snapshot = Snapshot(_Worker(fetcher, loader.worker_init_fn), self._count)
        self._runners: list[Callable[[Any], Any]] = [
            Process(snapshot, seed + index, [index, seed % 2**32, seed >> 32, 0]).run
            for index in range(self._count)
        ]
        if is_inert(fetcher.dataset) and fetcher.collate is default_collate and not loader.worker_init_fn:
            self._runners = [snapshot.run_in_place] * self._count
        self._dealt: deque[tuple[int, Any]] = deque()
        self._epoch = 0

    def restart(self, keys: Iterator[Any]) -> Self:
        # Workers finish what they were dealt before a pass was abandoned, which moves their random numbers.
        for index, key in self._dealt:
            with contextlib.suppress(Exception):
                self._load(index, key)
        self._dealt.clear()
        self._epoch += 1
        self._keys = keys
        self._finished = set[int]()
        self._turns = itertools.cycle(range(self._count))
        for _ in range(self._ahead):
            self._deal()
        return self

    def _deal(self) -> None:
        if len(self._finished) < self._count and (key := next(self._keys, _END)) is not _END:
            self._dealt.append((next(index for index in self._turns if index not in self._finished), key))

    def _load(self, index: int, key: Any) -> Any:
        identity = (index, self._count, self._seed + index)
        job = functools.partial(_Worker.load, identity=identity, epoch=self._epoch, key=key)
        return self._runners[index](job)

    def __next__(self) -> Any:
        while self._dealt:
            index, key = self._dealt.popleft()
            self._deal()
            if index not in self._finished and (batch := self._load(index, key)) is not _END:
                return batch
            self._finished.add(index)
        if not self._loader.persistent_workers:
            self._shutdown_workers()
        raise StopIteration

    def _shutdown_workers(self) -> None:
        self._dealt.clear()
        self._runners.clear()
