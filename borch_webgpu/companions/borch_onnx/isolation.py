"""What makes a trace leave the model, and the session, as they were."""

import builtins
import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch.jit._tracing import Trace, _generator_states

from .traced import Traced, tensors_in


@contextlib.contextmanager
def modules_restored(model: torch.nn.Module) -> Iterator[None]:
    """Puts back each module's attributes, its mode among them, and what its lists and tables held."""
    tables: list[Any] = [vars(module) for module in model.modules()]
    tables += [value for table in tables for value in table.values() if isinstance(value, (dict, list))]
    contents = [copy.copy(table) for table in tables]
    data = [
        (tensor, tensor.data) for tensor in (*model.parameters(), *model.buffers()) if not tensor.is_sparse
    ]
    try:
        yield
    finally:
        for table, content in zip(tables, contents, strict=True):
            if isinstance(table, list):
                table[:] = content
            elif list(table) != list(content) or any(table[key] is not content[key] for key in content):
                table.clear()
                table.update(content)
        for tensor, before in data:
            if not tensor.is_set_to(before):
                tensor.data = before


def tensors_by_name(model: torch.nn.Module) -> dict[str, list[torch.Tensor]]:
    """Those in each parameter, buffer and attribute, as aliases that an assignment to `.data` does not reach."""
    return {
        f"{path}.{name}".lstrip("."): [one if type(one) is Traced else one.data for one in tensors_in(value)]
        for path, module in model.named_modules()
        for name, value in (vars(module) | module._parameters | module._buffers).items()
        if isinstance(value, (torch.Tensor, tuple, list))
    }


@contextlib.contextmanager
def generators_restored() -> Iterator[None]:
    states = _generator_states()
    try:
        with torch.random.fork_rng():
            yield
    finally:
        for restore, state in states:
            restore(state)


@contextlib.contextmanager
def as_a_trace() -> Iterator[None]:
    """Tells libraries to avoid their branches on values, and lets `len(tensor)` be dynamic.

    Python makes a plain integer of whatever `__len__` returns, so `len` itself has to be replaced.
    """
    plain_len = builtins.len

    def dynamic_len(obj: Any, /) -> Any:
        return obj.__len__() if type(obj) is Traced else plain_len(obj)

    try:
        Trace.depth += 1
        torch.compiler._exports_running += 1
        builtins.len = dynamic_len
        yield
    finally:
        builtins.len = plain_len
        torch.compiler._exports_running -= 1
        Trace.depth -= 1
