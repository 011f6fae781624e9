"""Whether a lesson's training got as far as it should."""

import math
from typing import SupportsFloat

from .language import say

MISSED = "⚠"
"""Begins the line of a missed target, in every language."""


def check_target(result: SupportsFloat, *, at_least: float | None = None, below: float | None = None) -> None:
    """Says whether `result` reached the target. A miss does not raise, so that the notebook goes on."""
    value = float(result)
    if at_least is not None and below is None:
        # 88 of 100, averaged in float32, is a little under 0.88.
        reached = value >= at_least or math.isclose(value, at_least, rel_tol=1e-7)
        target = say("at least {bound:g}", bound=at_least)
    elif below is not None and at_least is None:
        reached, target = value < below, say("below {bound:g}", bound=below)
    else:
        raise TypeError("check_target() takes one of at_least and below")
    if reached:
        print("✓", say("Reached the target ({target}).", target=target))
    else:
        miss = say("Missed the target ({target}) with {value:.4g}.", target=target, value=value)
        print(MISSED, miss, say("A shortened or stopped run often does. You can go on."))
