"""Turns a list of samples into one sample of batches."""

import copy
import sys
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

from ... import Tensor, float64, stack, tensor

_UNSUPPORTED = "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found {}"


def _is_numpy(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic))


def _mapping_like(model: Any, items: dict[Any, Any]) -> Any:
    try:
        if not isinstance(model, MutableMapping):
            return type(model)(items)
        twin = copy.copy(model)
        twin.update(items)
    except TypeError:
        return items
    return twin


def _sequence_like(model: Any, items: list[Any]) -> Any:
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    try:
        return type(model)(items)
    except TypeError:
        return items


def _collate_arrays(batch: Sequence[Any]) -> Tensor:
    first = batch[0]
    if first.dtype.kind in "SUO":
        raise TypeError(_UNSUPPORTED.format(first.dtype))
    if all(_is_numpy(item) and item.shape == first.shape and item.dtype == first.dtype for item in batch):
        # One crossing for the batch, in place of one for each sample.
        return tensor(sys.modules["numpy"].array(batch))
    return stack([tensor(item) for item in batch])


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks tensors, arrays and numbers along a new first dimension, keeping the containers around them."""
    first = batch[0]
    if isinstance(first, Tensor):
        if first.is_sparse:
            raise RuntimeError(
                "Batches of sparse tensors are not currently supported by the default collate_fn; "
                "please provide a custom collate_fn to handle them appropriately."
            )
        return stack(list(batch))
    if isinstance(first, (str, bytes)):
        return batch
    if _is_numpy(first):
        return _collate_arrays(batch)
    if isinstance(first, (int, float)):
        return tensor(batch, dtype=float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return _mapping_like(first, {key: default_collate([item[key] for item in batch]) for key in first})
    if not isinstance(first, Sequence):
        raise TypeError(_UNSUPPORTED.format(type(first)))
    if len(set(map(len, batch))) > 1:
        raise RuntimeError("each element in list of batch should be of equal size")
    return _sequence_like(first, [default_collate(column) for column in zip(*batch, strict=True)])


def default_convert(data: Any) -> Any:
    """Makes tensors of the NumPy arrays in one sample."""
    if _is_numpy(data):
        return data if data.dtype.kind in "SUO" else tensor(data)
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


# A pickled loader names these, where PyTorch can find them too.
default_collate.__module__ = default_convert.__module__ = "torch.utils.data"
