"""Exercises that check themselves."""

import traceback
from collections.abc import Callable

from .language import say


def _hint_in(error: Exception, is_solved: Callable[[], object]) -> str | None:
    """What the notebook's own code has to say. An error from a library, or the check's own slip, is no help."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if frame.f_globals is not getattr(is_solved, "__globals__", None):
        return None
    if isinstance(error, NameError) and error.name:
        return say("`{name}` is not defined. Run the cells above, and keep their names.", name=error.name)
    return str(error) if isinstance(error, AssertionError) else None


def check(is_solved: Callable[[], object], hint: str) -> None:
    """Says whether an exercise is solved. It never raises, so that Run All gets past an open one.

    `is_solved` may `assert` against particular mistakes. The message of the first that fails replaces `hint`.
    """
    try:
        solved = bool(is_solved())
    except Exception as error:
        solved, hint = False, _hint_in(error, is_solved) or hint
    print(f"✓ {say('Solved.')}" if solved else f"✗ {say('Not yet.')} {hint}")
