"""Notices a write to memory that processes share.

A shared array is read-only, so NumPy refuses the write. A shared tensor is written, and its version tells.
"""

import contextlib
import functools
import re
import sys
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

from .._core.forwarding import runtime
from .._tensor import Tensor
from .buffers import key_of

_monitoring: Any = sys.monitoring  # type: ignore[attr-defined]
_TOOL = 3
_REFUSAL = re.compile("read-?only|writ(e)?able", re.IGNORECASE)


class Refused(BaseException):
    """Takes the place of NumPy's error, which a data set that skips bad samples would catch."""


def _storage_key(tensor: Tensor) -> int:
    return key_of(runtime.whole_storage(tensor))


class WriteWatch:
    """Watches one process. `blocks` are the shared tensors, by their keys."""

    def __init__(self, blocks: dict[int, Tensor]) -> None:
        self.saw_write = self.memory_changed = False
        self._blocks = blocks
        self._aliases: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        """Tensors over read-only arrays, which they write regardless."""
        self._newest: list[Tensor] = []
        """Keeps those alive until they have been checked."""

    def begin(self) -> None:
        self._versions = [runtime.version_of(block) for block in self._blocks.values()]
        self._had_numpy = "numpy" in sys.modules
        self._undo = contextlib.ExitStack()
        outer = _monitoring.register_callback(_TOOL, _monitoring.events.RAISE, self._on_raise)
        if outer is None:
            _monitoring.use_tool_id(_TOOL, "loader workers")
            _monitoring.set_events(_TOOL, _monitoring.events.RAISE)
            self._undo.callback(_monitoring.free_tool_id, _TOOL)
        self._undo.callback(_monitoring.register_callback, _TOOL, _monitoring.events.RAISE, outer)
        self._wrap(runtime, "data", self._data)
        if self._had_numpy:
            from .. import _numpy

            self._wrap(_numpy, "array_over", self._array_over)
            self._wrap(_numpy, "tensor_over", self._tensor_over)

    def end(self) -> None:
        self._undo.close()
        self.memory_changed |= (
            any(runtime.version_of(alias) for alias in self._live_aliases())
            or self._versions != [runtime.version_of(block) for block in self._blocks.values()]
            # Its arrays were not watched.
            or self._had_numpy != ("numpy" in sys.modules)
        )
        self.saw_write |= self.memory_changed
        self._newest.clear()

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        function = getattr(owner, name)
        setattr(owner, name, functools.partial(wrapper, function))
        self._undo.callback(setattr, owner, name, function)

    def _live_aliases(self) -> list[Tensor]:
        return [alias for alias in self._aliases.values() if alias._handle]

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        if isinstance(error, (ValueError, TypeError, BufferError)) and _REFUSAL.search(str(error)):
            self.saw_write = True
            raise Refused

    def _data(self, data: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
        """`.data` would hide its writes from the version."""
        key = _storage_key(tensor)
        is_watched = key in self._blocks or key in map(_storage_key, self._live_aliases())
        return tensor.detach() if is_watched else data(tensor)

    def _array_over(self, array_over: Callable[[Tensor], Any], tensor: Tensor) -> Any:
        array = array_over(tensor)
        if self._blocks and _storage_key(tensor) in self._blocks:
            array.flags.writeable = False
        return array

    def _tensor_over(self, tensor_over: Callable[..., Tensor], array: Any, *rest: Any) -> Tensor:
        tensor = tensor_over(array, *rest)
        if not array.flags.writeable:
            self._aliases[id(tensor)] = tensor
            self._newest.append(tensor)
        return tensor
