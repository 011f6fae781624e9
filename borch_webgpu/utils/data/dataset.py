"""Data sets: the two kinds that users subclass, and those that wrap tensors or other data sets."""

import bisect
import functools
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from ... import Generator, Tensor, randperm, tensor

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

Sample = TypeVar("Sample", covariant=True)


class Dataset(Generic[Sample]):
    """Samples by index. A subclass writes `__getitem__` and, as a rule, `__len__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError("Subclasses of Dataset should implement __getitem__.")

    def __add__(self, other: Any) -> "Dataset[Sample]":
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Sample], Iterable[Sample]):
    """Samples as a stream. A subclass writes `__iter__`."""

    def __add__(self, other: Any) -> "Dataset[Sample]":
        return ChainDataset([self, other])


@functools.lru_cache(maxsize=256)
def _stands_for_getitem(kind: type, shortcut: str) -> bool:
    """Whether `kind` has the method `shortcut`, and no subclass has since changed what a sample is."""
    for owner in kind.__mro__:
        if shortcut in vars(owner):
            return True
        if "__getitem__" in vars(owner) or "__getitems__" in vars(owner):
            break
    return False


def fetch(dataset: Any, indices: Sequence[Any]) -> list[Any]:
    """The samples at `indices`."""
    at_once = getattr(dataset, "__getitems__", None)
    return at_once(indices) if at_once else [dataset[index] for index in indices]


def fetch_collated(dataset: Any, indices: Sequence[Any]) -> Any:
    """`default_collate(fetch(dataset, indices))` with no work per sample, or None if there is no such way.

    A data set offers one as `_collated(indices)`, beside its `__getitem__`. That too may return None.
    """
    if _stands_for_getitem(type(dataset), "_collated") and set(map(type, indices)) == {int}:  # type: ignore[arg-type]
        return dataset._collated(indices)
    return None


def is_inert(dataset: Any) -> bool:
    """Whether reading `dataset` writes nothing, draws nothing and runs none of the user's code.

    A data set may say so with `_is_inert()`. The user's subclasses do not inherit the promise.
    """
    is_ours = type(dataset).__module__.startswith(("torch.", "torchvision."))
    return is_ours and hasattr(dataset, "_is_inert") and dataset._is_inert()


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Each sample holds one row of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if any(other.size(0) != tensors[0].size(0) for other in tensors):
            raise AssertionError("Size mismatch between tensors")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([source[index] for source in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)

    def _collated(self, indices: Sequence[int]) -> list[Tensor]:
        rows = tensor(indices)
        return [source[rows].contiguous() for source in self.tensors]

    def _is_inert(self) -> bool:
        return all(type(source) is Tensor for source in self.tensors)


class StackDataset(Dataset[Any]):
    """Each sample is a tuple, or a dict, of the samples that the given data sets have at that index."""

    def __init__(self, *datasets: Any, **named: Any) -> None:
        if datasets and named:
            raise ValueError(
                "Supported either ``tuple``- (via ``args``) or``dict``- (via ``kwargs``) like input/output"
            )
        lengths = set(map(len, datasets or named.values()))
        if len(lengths) != 1:
            raise ValueError(
                "Size mismatch between datasets" if lengths else "At least one dataset should be passed"
            )
        self.datasets: Any = datasets or named
        self._length = lengths.pop()

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: dataset[index] for name, dataset in self.datasets.items()}
        return tuple(dataset[index] for dataset in self.datasets)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[Sample]):
    """Data sets end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("datasets should not be an empty iterable")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Sample:
        if idx < -len(self):
            raise ValueError("absolute value of index should not exceed dataset length")
        index = idx + len(self) if idx < 0 else idx
        part = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - self.cumulative_sizes[part - 1] if part else index]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError("ChainDataset only supports IterableDataset")
            yield from dataset

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


class Subset(Dataset[Sample]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> Sample:
        return self.dataset[[self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Sequence[int]) -> list[Sample]:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return fetch(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)

    def _collated(self, indices: Sequence[int]) -> Any:
        own: Any = self.indices
        # A tensor or an array of indices is looked up all at once.
        inner = own[list(indices)].tolist() if hasattr(own, "tolist") else [own[index] for index in indices]
        return fetch_collated(self.dataset, inner)

    def _is_inert(self) -> bool:
        return is_inert(self.dataset)


def _counts(fractions: Sequence[float], total: int) -> list[int]:
    """Rounds each share down, and deals what is left to the first ones."""
    for index, fraction in enumerate(fractions):
        if not 0 <= fraction <= 1:
            raise ValueError(f"Fraction at index {index} is not between 0 and 1")
    counts = [math.floor(total * fraction) for fraction in fractions]
    for extra in range(total - sum(counts)):
        counts[extra % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"Length of split at index {counts.index(0)} is 0.", stacklevel=3)
    return counts


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Shuffles `dataset` into parts whose `lengths` are counts, or fractions that sum to 1."""
    are_fractions = math.isclose(sum(lengths), 1) and sum(lengths) <= 1
    counts: Sequence[Any] = _counts(lengths, len(dataset)) if are_fractions else lengths
    if sum(counts) != len(dataset):
        raise ValueError("Sum of input lengths does not equal the length of the input dataset!")
    order = randperm(sum(counts), generator=generator).tolist()
    ends = itertools.accumulate(counts)
    return [Subset(dataset, order[end - count : end]) for end, count in zip(ends, counts, strict=True)]
