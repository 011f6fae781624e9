"""Arguments that are one number, or a number for each axis."""

from collections.abc import Callable, Iterable
from typing import Any

Sizes = Any  # an int, or a sequence with an int for each axis


def _ntuple(n: int) -> Callable[[Sizes], tuple[Any, ...]]:
    return lambda value: tuple(value) if isinstance(value, Iterable) else (value,) * n


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))
