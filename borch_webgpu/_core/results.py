"""Named tuples of tensors, as `max` and `sort` return them."""

import collections
import functools
from typing import Any


@functools.cache
def result_type(op: str, fields: str) -> Any:
    """The class for what `op` returns; `fields` reads like `(values, indices)`."""
    base = collections.namedtuple(op, fields.strip("()"))  # type: ignore[misc]

    def show(self: Any) -> str:
        lines = ",\n".join(f"{name}={value!r}" for name, value in zip(self._fields, self, strict=True))
        return f"torch.return_types.{op}(\n{lines})"

    members = {"__repr__": show, "__slots__": (), "__module__": "torch.return_types"}
    return type(op, (base,), {**members, "__reduce__": lambda self: (tuple, (tuple(self),))})
