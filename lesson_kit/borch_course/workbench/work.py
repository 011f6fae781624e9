"""How a long job tells the app of its progress, and of why it cannot go on."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done and which share of it is done. It raises `KeyboardInterrupt` once Stop is pressed."""


class Problem(Exception):
    """Its message is a sentence for the user."""
