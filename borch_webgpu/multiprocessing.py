"""Worker processes. A tab starts none, but a loader's workers behave as if they were forked."""

from ._absent import absent

__getattr__ = absent(__name__)

_chosen = {"method": "fork"}


def cpu_count() -> int:
    return 1


def get_all_start_methods() -> list[str]:
    return ["fork", "spawn", "forkserver"]


def get_start_method(allow_none: bool = False) -> str:
    return _chosen["method"]


def set_start_method(method: str | None, force: bool = False) -> None:
    """No process is ever started, so only `get_start_method` shows the choice."""
    if method not in (None, *get_all_start_methods()):
        raise ValueError(f"cannot find context for {method!r}")
    _chosen["method"] = method or "fork"


def set_sharing_strategy(new_strategy: str) -> None:
    """No process is ever started, so the choice changes nothing."""
