"""The sizes that one trace follows at once, and those at which the model's Python might have gone another way."""

from collections.abc import Callable
from typing import Any, TypeVar

from .axes import EXAMPLE, Probe, size_at
from .errors import users_line

T = TypeVar("T")
Each = dict[Probe, T]


class Probes:
    """The model's Python gets the answers of the `leader`."""

    def __init__(self, probes: list[Probe], leader: Probe) -> None:
        self.leader = leader
        self.live = [leader, *(probe for probe in probes if probe != leader)]
        self.failures: Each[str] = {}
        self.doubts: Each[tuple[str, str]] = {}
        """For each, the first thing that had another answer there, and its line."""
        self.wanted: list[Probe] = []
        """Sizes at which a comparison would turn."""

    def each(self, compute: Callable[[Probe], T]) -> Each[T]:
        """A probe at which `compute` raises is a size that the model does not take, and is followed no further."""
        results = {self.leader: compute(self.leader)}
        for probe in self.live[1:]:
            try:
                results[probe] = compute(probe)
            except (RuntimeError, ValueError, IndexError, AssertionError, ArithmeticError) as error:
                self.drop(probe, f"{error}{users_line()}")
        return results

    def drop(self, probe: Probe, why: str) -> None:
        self.live.remove(probe)
        self.failures[probe] = why

    def differing(self, answers: Each[Any]) -> list[Probe]:
        return [probe for probe in self.live if answers[probe] != answers[self.leader]]

    def settle(self, what: str, answers: Each[T]) -> T:
        """The answer that Python goes on with."""
        for probe in self.differing(answers):
            if probe not in self.doubts:
                self.doubts[probe] = what, users_line()
        return answers[self.leader]

    def seek_zero(self, gaps: Each[Any]) -> None:
        """Asks for probes around the size at which a line through the example's gap and another's meets zero."""
        if self.leader != EXAMPLE:
            return
        for probe in self.differing(gaps):
            axis = next(iter(probe))[0]
            step = (size_at(probe, axis) - axis.example) / (gaps[probe] - gaps[EXAMPLE])
            if abs(crossing := axis.example - gaps[EXAMPLE] * step) < 2**31:
                self.wanted += [
                    frozenset((moved, size) for moved, _ in probe)
                    for size in range(round(crossing) - 1, round(crossing) + 2)
                    if size != axis.example and all(moved.allows(size) for moved, _ in probe)
                ]
