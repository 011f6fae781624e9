"""The switches and marks of `torch.compile` that scripts and libraries set."""

from types import SimpleNamespace
from typing import Any

from ..compiler import allow_in_graph, assume_constant_result, disable, is_compiling, reset
from .eval_frame import OptimizedModule

config = SimpleNamespace(
    suppress_errors=False, verbose=False, cache_size_limit=8, recompile_limit=8, capture_scalar_outputs=False
)


def mark_static_address(t: Any, *args: Any, **options: Any) -> None:
    """A hint for a compiler, and nothing is compiled."""


mark_dynamic = mark_static = maybe_mark_dynamic = mark_static_address


def graph_break() -> None:
    """There is no graph to end: Python always runs."""
