"""A trace with no graph: the same Python runs again, from the state that it had and with the values that it read.

Only tensors and their sizes change between runs. If that sends the user's code another way, it raises.
"""

import contextlib
import copy
import io
import random
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NoReturn

from .._core.calls import warn
from .._fork import Copier, Variable
from ._reads import listening

_monitoring: Any = sys.monitoring  # type: ignore[attr-defined]
_TOOL = 5
_BRANCHES = (_monitoring.events.BRANCH_LEFT, _monitoring.events.BRANCH_RIGHT)
_monitoring.use_tool_id(_TOOL, "jit.trace")

Event = tuple[Any, Any]
"""A branch as its code and where it led, or a conversion as its kind and its value."""


class TracerWarning(Warning):
    """Something in the traced code is kept as a constant."""

    __module__ = "torch.jit"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@contextlib.contextmanager
def _hearing_branches(codes: list[CodeType], hear: Callable[[CodeType, int, int], None]) -> Iterator[None]:
    outer = [_monitoring.register_callback(_TOOL, event, hear) for event in _BRANCHES]
    before = [_monitoring.get_local_events(_TOOL, code) for code in codes]
    try:
        for code in codes:
            _monitoring.set_local_events(_TOOL, code, sum(_BRANCHES))
        yield
    finally:
        for code, events in zip(codes, before, strict=True):
            _monitoring.set_local_events(_TOOL, code, events)
        for event, callback in zip(_BRANCHES, outer, strict=True):
            _monitoring.register_callback(_TOOL, event, callback)


def _generator_states() -> list[tuple[Callable[[Any], None], Any]]:
    """Those of Python and NumPy, each with what restores it."""
    numpy = sys.modules.get("numpy.random")
    return [(random.setstate, random.getstate()), *([(numpy.set_state, numpy.get_state())] if numpy else [])]


@contextlib.contextmanager
def _as_it_was(variables: dict[Variable, Any], states: list[Any]) -> Iterator[None]:
    present = _generator_states()
    held = {variable: variable.exchange(value) for variable, value in variables.items()}
    try:
        for restore, state in states:
            restore(state)
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        for variable, value in held.items():
            variable.exchange(value)
        for restore, state in present:
            restore(state)


def _diverged() -> NoReturn:
    raise RuntimeError(
        "For this input the traced code takes another path than it did when it was traced, as a branch or a "
        "loop that depends on a size does. PyTorch would silently repeat the old path. Trace it again with "
        "an input of this shape, or use torch.jit.script."
    )


class Trace:
    """`frozen` is a copy of `traced` that shares its tensors, from before any of it ran."""

    depth = 0
    """How many traces are running."""

    def __init__(self, traced: Any) -> None:
        copier = Copier(follows_code=True, is_lazy=False, shares_tensors=True)
        self.frozen, self._variables = copier(traced), copier.variables
        self._codes = [code for function in copier.users_functions() for code in _nested(function.__code__)]
        self._states = _generator_states()

    def record(self, run: Callable[[], Any]) -> tuple[Any, list[Event]]:
        events: list[Event] = []

        def note(what: str, value: Any) -> Any:
            warn(
                f"Converting a tensor to {what} might cause the trace to be incorrect. The value is kept as a "
                "constant, so the trace might not generalize to other inputs!",
                TracerWarning,
            )
            events.append((what, copy.deepcopy(value)))
            return value

        Trace.depth += 1
        try:
            with (
                listening(note),
                _hearing_branches(self._codes, lambda code, _, to: events.append((code, to))),
            ):
                return run(), events
        finally:
            Trace.depth -= 1

    def replay(self, events: list[Event], run: Callable[[Any], Any]) -> Any:
        """`run` on a copy of `frozen`."""
        remaining = iter(events)

        def recall(what: str, value: Any) -> Any:
            kind, kept = next(remaining, (None, None))
            return copy.deepcopy(kept) if kind == what else _diverged()

        def follow(code: CodeType, start: int, to: int) -> None:
            kind, kept = next(remaining, (None, None))
            if kind is not code or kept != to:
                _diverged()

        copier = Copier(is_lazy=False, shares_tensors=True)
        twin, variables = (
            copier(self.frozen),
            {variable: copier(value) for variable, value in self._variables.items()},
        )
        Trace.depth += 1
        try:
            with (
                _as_it_was(variables, self._states),
                listening(recall),
                _hearing_branches(self._codes, follow),
            ):
                return run(twin)
        finally:
            Trace.depth -= 1

    def __deepcopy__(self, memo: dict[int, Any]) -> "Trace":
        twin = memo[id(self)] = object.__new__(Trace)
        vars(twin).update(vars(self), frozen=copy.deepcopy(self.frozen, memo))
        return twin

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("A trace cannot be saved here. Use torch.save on its state_dict.")
