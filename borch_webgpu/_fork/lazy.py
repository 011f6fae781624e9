"""Long containers whose items are copied as they are taken, so that all workers together copy each about once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any


class Lazy:
    """Holds originals, which `uncopied` has by their ids, and gives out what `copier` makes of them."""

    plain: Any
    """The built-in type that it stands for."""
    copier: Any
    uncopied: Mapping[int, Any] = MappingProxyType({})
    """Empty in one that other code made by calling its type."""

    def _own(self, item: Any) -> Any:
        return self.copier(item) if id(item) in self.uncopied else item

    def untouched(self) -> Any:
        """A `plain` with the items as they are held."""
        return self.plain(self.plain.__iter__(self))

    def copy(self) -> Any:
        """A `plain` with copies."""
        return self.plain(self)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.plain, (self.copy(),)

    def __repr__(self) -> str:
        return repr(self.untouched())


class _LazySequence(Lazy):
    def __getitem__(self, index: Any) -> Any:
        found = self.plain.__getitem__(self, index)
        return self.plain(map(self._own, found)) if isinstance(index, slice) else self._own(found)

    def __iter__(self) -> Iterator[Any]:
        return map(self._own, self.plain.__iter__(self))

    def __reversed__(self) -> Iterator[Any]:
        return map(self._own, reversed(self.untouched()))

    def __radd__(self, other: Any) -> Any:
        return other + self.copy()

    def _collated(self, indices: list[int]) -> Any:
        """Collating writes to no sample, so it needs no copies."""
        from ..utils.data import default_collate

        items = (self.plain.__getitem__(self, index) for index in indices)
        return default_collate([*map(self.copier.copy_so_far, items)] if self.uncopied else [*items])


class _LazyTuple(_LazySequence, tuple[Any, ...]):
    plain = tuple

    def settled(self) -> Any:
        return self.copy()


class _LazyList(_LazySequence, list[Any]):
    plain = list

    def settled(self) -> Any:
        """Itself, now holding only copies."""
        if self.uncopied:
            self[:], self.uncopied = self.copy(), {}
        return self

    def pop(self, index: Any = -1) -> Any:
        return self._own(super().pop(index))


class _LazyDict(Lazy, dict[Any, Any]):
    plain: Any = dict

    def untouched(self) -> Any:
        return dict(dict.items(self))

    def settled(self) -> Any:
        if self.uncopied:
            self.update(self.copy())
            self.uncopied = {}
        return self

    def __getitem__(self, key: Any) -> Any:
        return self._own(super().__getitem__(key))

    def __iter__(self) -> Iterator[Any]:
        """Its presence makes `dict(self)` and `**self` take the items one by one."""
        return super().__iter__()

    def get(self, key: Any, default: Any = None) -> Any:
        return self._own(super().get(key, default))

    def pop(self, *args: Any) -> Any:
        return self._own(super().pop(*args))

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self._own(super().setdefault(key, default))


class _LazyDefaultDict(_LazyDict, defaultdict[Any, Any]):
    plain = defaultdict

    def untouched(self) -> Any:
        return defaultdict(self.default_factory, dict.items(self))

    def copy(self) -> Any:
        return defaultdict(self.default_factory, self)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return defaultdict, (self.default_factory, dict(self))


def _on_copies(name: str) -> Callable[..., Any]:
    """A built-in method that would otherwise reach the originals."""

    def method(self: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(self.plain, name)(self.settled(), *args, **keywords)

    return method


for _kind, _names in (
    (_LazySequence, "__add__ __contains__ __mul__ __rmul__ count index"),
    (_LazyList, "remove sort"),
    (_LazyDict, "items popitem values"),
):
    for _name in _names.split():
        setattr(_kind, _name, _on_copies(_name))

LAZY_KINDS: dict[type, Any] = {
    kind.plain: kind for kind in (_LazyTuple, _LazyList, _LazyDict, _LazyDefaultDict)
}
