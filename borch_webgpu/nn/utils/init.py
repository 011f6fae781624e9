"""Modules whose weights the caller will set."""

from typing import Any

from ...random import fork_rng


def skip_init(module_cls: type, *args: Any, **kwargs: Any) -> Any:
    """A module with arbitrary weights, made without moving the random generator."""
    with fork_rng():
        return module_cls(*args, **kwargs)
