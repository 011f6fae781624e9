"""Exercises that check themselves."""

from collections.abc import Callable


def check(is_solved: Callable[[], object], hint: str) -> None:
    """Says whether an exercise is solved. It never raises, so that Run All gets past an open one."""
    try:
        solved, problem = bool(is_solved()), ""
    except Exception as error:
        solved, problem = False, f" ({type(error).__name__}: {error})"
    print("✓ Solved." if solved else f"✗ Not yet. {hint}{problem}")
