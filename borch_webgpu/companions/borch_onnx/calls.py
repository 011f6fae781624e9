"""One call that the tracer hears of."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

_SYNONYMS = {"axis": "dim", "keepdims": "keepdim", "split_size": "split_size_or_sections"}
_OPTIONS_OF_MEMORY = ("device", "layout", "memory_format", "non_blocking", "pin_memory", "requires_grad")
_PREFIXES = {"torch.nn.functional": "F."}


@functools.cache
def _place_of_inplace(function: Callable[..., Any]) -> int | None:
    names = list(inspect.signature(function).parameters)
    return names.index("inplace") if "inplace" in names else None


@dataclass
class Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def name(self) -> str:
        """As `relu`, `F.relu` or `linalg.norm`."""
        module = self.function.__module__
        is_family = module in ("torch.linalg", "torch.fft", "torch.special")
        prefix = f"{module.removeprefix('torch.')}." if is_family else _PREFIXES.get(module, "")
        return prefix + self.function.__name__

    @property
    def target(self) -> torch.Tensor | None:
        """The tensor that it writes to."""
        name = self.name
        if "out" in self.kwargs and self.kwargs["out"] is not None:
            return self.kwargs["out"]
        in_place = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
        if name.startswith("F.") and (place := _place_of_inplace(self.function)):
            in_place = self.args[place] if len(self.args) > place else self.kwargs.get("inplace", False)
        return (self.args[0] if self.args else self.kwargs["input"]) if in_place else None

    def for_values(self) -> "Call":
        """Without the arguments that only say where or how the result is stored."""
        function, args = self.function, self.args
        kwargs = {
            _SYNONYMS.get(key, key): value
            for key, value in self.kwargs.items()
            if key not in _OPTIONS_OF_MEMORY and (value is not None or key not in ("out", "generator"))
        }
        if self.name in ("to", "cpu", "type_as"):
            # A meta tensor cannot go to the device that the user names.
            given = [*args[1:], *kwargs.values()]
            dtypes = [
                getattr(one, "dtype", one) for one in given if isinstance(one, (torch.dtype, torch.Tensor))
            ]
            dtypes += [torch.empty(0, dtype=one).dtype for one in given if isinstance(one, type)]
            flags = [one for one in args[1:] if type(one) is bool]
            copy = kwargs.get("copy", flags[1:] == [True])
            return Call(torch.Tensor.to, (args[0], dtypes[0] if dtypes else args[0].dtype), {"copy": copy})
        if function is torch.Tensor.where:
            return Call(torch.where, (args[1], args[0], *args[2:]), kwargs)
        return Call(function, args, kwargs)
