"""What `tensor[...]` and `iter(tensor)` hand to the runtime."""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

from . import calls
from .forwarding import find, runtime
from .handles import Handle

_FIRST_ROWS = 64
_is_grad_enabled: Any = find("torch", "is_grad_enabled")


def _array_as_index(values: Any) -> Any:
    index = calls.tensor_class._of_array(values)
    return index.long() if values.dtype.kind in "iu" and values.dtype.name != "uint8" else index


def index_items(index: Any) -> tuple[Any, ...]:
    if type(index) is int:
        return (index,)
    numpy = sys.modules.get("numpy")
    arrays = (numpy.ndarray,) if numpy else ()
    items = index if isinstance(index, tuple) else (index,)
    if type(index) is list and len(index) < 32:
        # PyTorch still reads a short list as a tuple, unless it holds only numbers.
        markers = (Handle, list, tuple, range, slice, type(None), type(...), *arrays)
        items = tuple(index) if any(isinstance(item, markers) for item in index) else items
    return (
        tuple([_array_as_index(item) if isinstance(item, arrays) else item for item in items])
        if numpy
        else items
    )


def _runs_of_rows(whole: Any, recording: bool) -> Iterator[tuple[Any, ...]]:
    """Each run is as long as all before it, since in a backward pass each costs as much as the whole."""
    start = 0
    while start < len(whole):
        end = max(2 * start, _FIRST_ROWS)
        outer = runtime.swap_grad_mode(recording)
        try:
            rows = whole[start:end].unbind(0)
        finally:
            runtime.swap_grad_mode(outer)
        yield rows
        start = end


def rows_of(tensor: Any) -> Iterator[Any]:
    if len(tensor) <= _FIRST_ROWS:
        return iter(tensor.unbind(0))
    return itertools.chain.from_iterable(_runs_of_rows(tensor[:], _is_grad_enabled()))
