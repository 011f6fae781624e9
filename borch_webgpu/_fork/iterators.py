"""Copies of iterators, which Python cannot make itself."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from types import CellType, FunctionType
from typing import Any, Self


def is_unstarted(generator: Any) -> bool:
    return inspect.getgeneratorstate(generator) == inspect.GEN_CREATED


def called_again(generator: Any, copy: Callable[[Any], Any]) -> Any:
    """A generator that has not started is only its code and its arguments."""
    code, frame = generator.gi_code, generator.gi_frame
    values = {name: copy(value) for name, value in frame.f_locals.items()}
    cells = tuple(CellType(values[name]) if name in values else CellType() for name in code.co_freevars)
    function = FunctionType(code, frame.f_globals, closure=cells)
    copy(function)
    names = iter(code.co_varnames)
    args = [values[name] for name in itertools.islice(names, code.co_argcount)]
    keywords = {name: values[name] for name in itertools.islice(names, code.co_kwonlyargcount)}
    args += values[next(names)] if code.co_flags & inspect.CO_VARARGS else ()
    keywords |= values[next(names)] if code.co_flags & inspect.CO_VARKEYWORDS else {}
    return function(*args, **keywords)


class Branch:
    """Stands for an iterator that cannot be copied. What one branch reads is kept for the others."""

    def __init__(self, source: Any, items: Iterator[Any] | None = None) -> None:
        self._source = source
        self._items: Any = items or itertools.tee(source, 1)[0]

    def branch(self) -> "Branch":
        return Branch(self._source, self._items.__copy__())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._items)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)
