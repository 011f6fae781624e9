"""Fits matplotlib to a browser tab. Each module here adapts one of its modules, as `ADAPTERS` lists them."""

from types import ModuleType

from . import backends, notices


def adapt(matplotlib: ModuleType) -> None:
    notices.quieten(matplotlib)
    backends.keep_inline(matplotlib)
