"""The handle that every `register_*hook` returns. Pickles know it as `torch.utils.hooks.RemovableHandle`."""

import weakref
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Self

Hooks = OrderedDict[int, Any]


class RemovableHandle:
    """Names one entry of a table of hooks, and of the tables that hold its options."""

    __module__ = "torch.utils.hooks"
    next_id = 0

    def __init__(self, hooks_dict: Hooks, *, extra_dict: Hooks | Sequence[Hooks] = ()) -> None:
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict
        self.__setstate__((hooks_dict, RemovableHandle.next_id, extras))

    def remove(self) -> None:
        for reference in self._tables:
            if (table := reference()) is not None:
                table.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        tables: list[Hooks] = [OrderedDict() if (table := ref()) is None else table for ref in self._tables]
        return tables[0], self.id, tuple(tables[1:])

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        hooks, self.id, extras = state
        self._tables = [weakref.ref(table) for table in (hooks, *extras)]
        RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(table: Hooks, hook: Any, *marks: Hooks | None, prepend: bool = False) -> RemovableHandle:
    """Puts `hook` in `table`, and its id in each table of `marks`."""
    marked = [mark for mark in marks if mark is not None]
    handle = RemovableHandle(table, extra_dict=marked)
    table[handle.id] = hook
    table.move_to_end(handle.id, last=not prepend)
    for mark in marked:
        mark[handle.id] = True
    return handle
