"""`DataLoader`: a data set, an order and a way to collate, as an iterable of batches."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Generic, Self

from ... import Generator
from ._collate import default_collate, default_convert
from ._fetcher import Fetcher
from .dataset import IterableDataset, Sample
from .sampler import BatchSampler, RandomSampler, SequentialSampler, batch_count, draw_seed

_FIXED = ("batch_size", "batch_sampler", "sampler", "drop_last", "dataset", "persistent_workers")


def _check_workers(num_workers: int, timeout: float, prefetch_factor: int | None, persistent: bool) -> None:
    if num_workers < 0:
        raise ValueError(
            "num_workers option should be non-negative; use num_workers=0 to disable multiprocessing."
        )
    if timeout < 0:
        raise ValueError("timeout option should be non-negative")
    if num_workers == 0 and prefetch_factor is not None:
        raise ValueError("prefetch_factor option could only be specified in multiprocessing.")
    if num_workers == 0 and persistent:
        raise ValueError("persistent_workers option needs num_workers > 0")


class DataLoader(Generic[Sample]):
    """Batches of `dataset`. The options that only tune speed are kept as attributes and change nothing."""

    _is_built = False
    _iterator: Any = None
    """That of the persistent workers."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _check_workers(num_workers, timeout, prefetch_factor, persistent_workers)
        self.dataset = dataset
        orders = {"shuffle": shuffle or None, "sampler": sampler, "batch_sampler": batch_sampler}
        for name, value in orders.items():
            if self._is_stream and value is not None:
                raise ValueError(
                    f"DataLoader with IterableDataset: expected unspecified {name} option, "
                    f"but got {name}={value}"
                )
        if sampler is not None and shuffle:
            raise ValueError("sampler option is mutually exclusive with shuffle")
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or sampler is not None or drop_last:
                raise ValueError(
                    "batch_sampler option is mutually exclusive with "
                    "batch_size, shuffle, sampler, and drop_last"
                )
            batch_size = None
        elif batch_size is None and drop_last:
            raise ValueError(
                "batch_size=None option disables auto-batching and is mutually exclusive with drop_last"
            )
        if sampler is None and not self._is_stream:
            sampler = (
                RandomSampler(self.dataset, generator=generator)
                if shuffle
                else SequentialSampler(self.dataset)
            )
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.batch_size = batch_size
        self.drop_last = drop_last
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.collate_fn: Any = collate_fn or (default_convert if batch_sampler is None else default_collate)
        self.generator = generator
        self.num_workers = num_workers
        self.worker_init_fn = worker_init_fn
        self.persistent_workers = persistent_workers
        self.pin_memory = pin_memory
        self.pin_memory_device = pin_memory_device
        self.timeout = timeout
        self.multiprocessing_context = multiprocessing_context
        self.prefetch_factor = 2 if prefetch_factor is None and num_workers else prefetch_factor
        self.in_order = in_order
        self._is_built = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_built and name in _FIXED:
            kind = type(self).__name__
            raise ValueError(f"{name} attribute should not be set after {kind} is initialized")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """With what PyTorch's class needs besides."""
        return vars(self) | {
            "_iterator": None,
            "_dataset_kind": int(self._is_stream),
            "_IterableDataset_len_called": None,
            "_DataLoader__multiprocessing_context": None,
        }

    @property
    def _is_stream(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    def __len__(self) -> int:
        if self._is_stream:
            return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)
        return len(self._index_sampler)

    def __iter__(self) -> Iterator[Any]:
        if self._iterator is not None:
            return self._iterator.restart(self._keys())
        keys = self._keys()
        # The seed is drawn even when there are no workers.
        seed = draw_seed(self.generator)
        is_batched = self.batch_sampler is not None
        fetcher = Fetcher(self.dataset, self.collate_fn, is_batched, self.batch_size, self.drop_last)
        if not self.num_workers:
            batches = fetcher.stream() if self._is_stream else map(fetcher.load, keys)
            return _SingleProcessDataLoaderIter(self, batches)
        from ._workers import _MultiProcessingDataLoaderIter

        iterator = _MultiProcessingDataLoaderIter(self, fetcher, seed).restart(keys)
        if self.persistent_workers:
            self._iterator = iterator
        return iterator

    def _keys(self) -> Iterator[Any]:
        return itertools.repeat(None) if self._is_stream else iter(self._index_sampler)

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler


class _BaseDataLoaderIter:
    """A pass over a loader. Unlike a generator it has a length, and goes on after a sample that raised."""

    _loader: Any

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any], batches: Iterator[Any]) -> None:
        self._loader = loader
        self._batches = batches

    def __next__(self) -> Any:
        return next(self._batches)


def __getattr__(name: str) -> type:
    """The workers' code loads only when it is asked for."""
    if name != "_MultiProcessingDataLoaderIter":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from ._workers import _MultiProcessingDataLoaderIter

    return _MultiProcessingDataLoaderIter
