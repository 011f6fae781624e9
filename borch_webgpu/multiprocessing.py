"""Worker processes, which a tab cannot start."""

from ._absent import absent

__getattr__ = absent(
    __name__,
    "a browser tab cannot start processes. Call the function directly.",
)


def cpu_count() -> int:
    return 1


def set_start_method(method: str | None, force: bool = False) -> None:
    """No process is ever started, so the choice changes nothing."""


def set_sharing_strategy(new_strategy: str) -> None:
    """No process is ever started, so the choice changes nothing."""
