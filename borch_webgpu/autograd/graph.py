"""The nodes of the graph, as `grad_fn` shows them."""

from typing import Any

from .._core.forwarding import runtime


def node_of(tensor: Any) -> Any:
    return runtime.grad_fn_name(tensor)
