"""Seeding."""

from ._core.forwarding import runtime

__all__ = ["manual_seed"]


def manual_seed(seed: int) -> None:
    runtime.manual_seed(int(seed))
