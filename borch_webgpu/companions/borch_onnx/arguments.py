"""The example's arguments, and the names of the inputs and outputs."""

import inspect
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch._trees import map_tree, tensors_of, with_tensors

_CONSTANT_TYPES = (bool, int, float, str, type(None), torch.dtype, torch.device, torch.Size)


class Arguments:
    """Its tensors are the graph's inputs, in order. All else in it is a constant."""

    def __init__(
        self, model: torch.nn.Module, args: Any, kwargs: dict[str, Any] | None, dynamo: bool
    ) -> None:
        args = args if isinstance(args, tuple) else (args,)
        if not kwargs and args and isinstance(args[-1], dict):
            args, kwargs = args[:-1], args[-1]
        parameters = inspect.signature(model.forward).parameters
        names = [name for name, one in parameters.items() if one.kind <= one.POSITIONAL_OR_KEYWORD]
        names += [f"args_{place}" for place in range(len(args))]
        kwargs = kwargs or {}
        if not dynamo:
            kwargs = {name: kwargs[name] for name in parameters if name in kwargs} | kwargs
        self._tree = args, kwargs
        self.by_name = dict(zip(names, args, strict=False)) | kwargs
        map_tree(_check_leaf, self._tree)
        self.tensors = tensors_of(self._tree)

    def default_names(self) -> list[str]:
        counts = {name: len(tensors_of(value)) for name, value in self.by_name.items()}
        return [f"{name}_{i}" if count > 1 else name for name, count in counts.items() for i in range(count)]

    def call(self, model: torch.nn.Module, tensors: Iterable[torch.Tensor]) -> Any:
        args, kwargs = with_tensors(self._tree, tensors)
        return model(*args, **kwargs)


def _check_leaf(leaf: Any) -> None:
    if not isinstance(leaf, (torch.Tensor, *_CONSTANT_TYPES)):
        raise TypeError(
            f"An example input cannot be a {type(leaf).__name__}. Give tensors, "
            "which may be in tuples, lists and dicts."
        )


def port_names(
    role: str, given: Sequence[str] | None, defaults: list[str], taken: Iterable[str]
) -> list[str]:
    if isinstance(given, str) or not all(isinstance(name, str) and name for name in given or ()):
        raise TypeError(f"{role}_names must be a list of names, not {given!r}")
    names = list(given or ())
    if len(names) > len(defaults):
        raise RuntimeError(
            f"number of {role} names provided ({len(names)}) exceeded number of {role}s ({len(defaults)})"
        )
    names += defaults[len(names) :]
    for name, count in Counter([*taken, *names]).items():
        if count > 1:
            raise ValueError(f"The name '{name}' is given to {count} inputs or outputs")
    return names
