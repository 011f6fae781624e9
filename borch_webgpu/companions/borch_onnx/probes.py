"""The sizes that one trace follows at once, and those at which the model's Python might have gone another way."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .axes import EXAMPLE, Probe
from .errors import users_line

T = TypeVar("T")
Each = dict[Probe, T]
BAD_SIZE = (RuntimeError, ValueError, IndexError, AssertionError, ArithmeticError)
"""What an op or a model raises for a size that it does not take."""


class Doubt(NamedTuple):
    """Something that had another answer at a probe than the one that Python was given."""

    what: str
    line: str
    is_likely_cause: bool


class Probes:
    """The model's Python gets the answers of the `leader`."""

    def __init__(self, probes: list[Probe], leader: Probe) -> None:
        self.leader = leader
        self.live = [leader, *(probe for probe in probes if probe != leader)]
        self.failures: Each[str] = {}
        self.doubts: Each[Doubt] = {}
        self.wanted: list[Probe] = []
        """Sizes at which a comparison would turn."""

    def each(self, compute: Callable[[Probe], T]) -> Each[T]:
        """A probe at which `compute` raises is a size that the model does not take, and is followed no further."""
        results = {self.leader: compute(self.leader)}
        for probe in self.live[1:]:
            try:
                results[probe] = compute(probe)
            except BAD_SIZE as error:
                self.drop(probe, f"{error}{users_line()}")
        return results

    def drop(self, probe: Probe, why: str) -> None:
        self.live.remove(probe)
        self.failures[probe] = why

    def differing(self, answers: Each[Any]) -> list[Probe]:
        return [probe for probe in self.live if answers[probe] != answers[self.leader]]

    def settle(self, what: str, answers: Each[T], is_likely_cause: bool = True) -> T:
        """The answer that Python goes on with."""
        for probe in self.differing(answers):
            if probe not in self.doubts or (is_likely_cause and not self.doubts[probe].is_likely_cause):
                self.doubts[probe] = Doubt(what, users_line(), is_likely_cause)
        return answers[self.leader]

    def seek_zero(self, gaps: Each[Any]) -> None:
        """Asks for probes around the size at which a line through the example's gap and another's meets zero."""
        if self.leader != EXAMPLE:
            return
        in_step = [one for one in self.differing(gaps) if len({(axis.example, n) for axis, n in one}) == 1]
        nearest_last = sorted(in_step, key=lambda probe: -abs(gaps[probe]))
        for axes, probe in {frozenset(dict(probe)): probe for probe in nearest_last}.items():
            axis, size = next(iter(probe))
            step = (size - axis.example) / (gaps[probe] - gaps[EXAMPLE])
            if abs(crossing := axis.example - gaps[EXAMPLE] * step) < 2**31:
                self.wanted += [
                    frozenset((moved, near) for moved in axes)
                    for near in range(round(crossing) - 1, round(crossing) + 2)
                    if near != axis.example and all(moved.allows(near) for moved in axes)
                ]
