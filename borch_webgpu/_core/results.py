"""Tuples of tensors with named fields, as `max` and `sort` return them."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, Self

from .types import NamedInFull


class Result(tuple[Any, ...]):
    """Is made from one sequence, unlike a `namedtuple`, and so pickles as PyTorch's results do."""

    __slots__ = ()
    __match_args__: tuple[str, ...]

    def __new__(cls, sequence: Iterable[Any], dict: Any = None) -> Self:
        return super().__new__(cls, sequence)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (tuple(self),)

    def __repr__(self) -> str:
        lines = ",\n".join(f"{name}={value!r}" for name, value in zip(self.__match_args__, self, strict=True))
        return f"torch.return_types.{type(self).__name__}(\n{lines})"


@functools.cache
def result_type(op: str, fields: str) -> Any:
    """The class for what `op` returns; `fields` reads like `(values, indices)`."""
    names = tuple(fields.strip("()").split(", "))
    getters = {name: property(operator.itemgetter(place)) for place, name in enumerate(names)}
    return NamedInFull(
        op,
        (Result,),
        {"__slots__": (), "__module__": "torch.return_types", "__match_args__": names, **getters},
    )
