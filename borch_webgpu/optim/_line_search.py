"""A line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._tensor import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9


class Probe(NamedTuple):
    """The objective at `step` along the direction of search."""

    step: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Probe, b: Probe, low: float, high: float) -> float:
    """Where, within the bounds, the cubic with both probes' values and slopes is least."""
    a, b = (a, b) if a.step <= b.step else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        best = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        best = math.nan
    return (low + high) / 2 if math.isnan(best) else min(max(best, low), high)


class WolfeSearch:
    """`probe(step)` evaluates the objective. The search ends once its bracket is under `resolution` wide."""

    def __init__(self, probe: Callable[[float], Probe], start: Probe, resolution: float, budget: int) -> None:
        self._probe, self._start, self._resolution, self._budget = probe, start, resolution, budget
        self._rounds = 0

    def find(self, step: float) -> Probe:
        """Lengthens the step until it is good or has a good one behind it."""
        previous, trial = self._start, self._probe(step)
        while self._rounds < self._budget:
            if not self._falls_enough(trial) or (self._rounds > 1 and trial.loss >= previous.loss):
                return self._narrow(previous, trial)
            if self._is_flat_enough(trial):
                return trial
            if trial.slope >= 0:
                return self._narrow(previous, trial)
            least = trial.step + 0.01 * (trial.step - previous.step)
            previous, trial = trial, self._next(_cubic_minimum(previous, trial, least, 10 * trial.step))
        return self._narrow(self._start, trial)

    def _narrow(self, *ends: Probe) -> Probe:
        best, other = sorted(ends, key=lambda end: end.loss)
        was_at_edge = False
        while self._rounds < self._budget and abs(best.step - other.step) >= self._resolution:
            low, high = sorted((best.step, other.step))
            step = _cubic_minimum(best, other, low, high)
            # A step that hugs an end barely narrows the bracket, so the second such in a row is moved in.
            margin = 0.1 * (high - low)
            at_edge = min(high - step, step - low) < margin
            if at_edge and (was_at_edge or not low < step < high):
                step, at_edge = min(max(step, low + margin), high - margin), False
            was_at_edge = at_edge
            trial = self._next(step)
            if not self._falls_enough(trial) or trial.loss >= best.loss:
                best, other = sorted((best, trial), key=lambda end: end.loss)
            elif self._is_flat_enough(trial):
                return trial
            else:
                best, other = trial, best if trial.slope * (other.step - best.step) >= 0 else other
        return best

    def _next(self, step: float) -> Probe:
        self._rounds += 1
        return self._probe(step)

    def _falls_enough(self, trial: Probe) -> bool:
        return trial.loss <= self._start.loss + _DECREASE * trial.step * self._start.slope

    def _is_flat_enough(self, trial: Probe) -> bool:
        return abs(trial.slope) <= -_CURVATURE * self._start.slope
