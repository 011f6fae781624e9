"""The nodes of the graph, as `grad_fn` shows them, and the hooks that hang on them."""

import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from .._core.cycles import lend_for
from .._core.forwarding import runtime
from .._core.handles import Lent
from .._hooks import Hooks, RemovableHandle, add_hook
from .._tensor import Tensor
from ._packing import parcels, save_on_cpu, saved_tensors_hooks  # noqa: F401

Hook = Callable[..., Any]


class Node:
    """One recorded op. The class of each is named after the op."""

    def __init__(self, edge: dict[str, Any]) -> None:
        self._node, self._id, self._inputs, self._owner = (
            edge[key] for key in ("node", "id", "inputs", "owner")
        )
        self.metadata: dict[Any, Any] = {}

    def name(self) -> str:
        name = type(self).__name__
        return (
            f"torch::autograd::{name}" if name in ("AccumulateGrad", "CopyBackwards", "CopySlices") else name
        )

    def _sequence_nr(self) -> int:
        return self._id

    @property
    def next_functions(self) -> tuple[tuple["Node | None", int], ...]:
        edges = runtime.edges_of(self._node)
        if self._owner is not None:
            edges = [
                edge for edge, is_tensor in zip(edges, self._owner._takes_tensor, strict=True) if is_tensor
            ]
        return tuple((_node_at(edge), edge["index"]) if edge else (None, 0) for edge in edges)

    def __getattr__(self, name: str) -> Any:
        if name == "variable" and type(self).__name__ == "AccumulateGrad":
            return runtime.leaf_of(self._node, Tensor._everything())
        if name.startswith("_saved_"):
            parameter = "input" if name == "_saved_self" else name.removeprefix("_saved_")
            if parcel := parcels.get(self._id):
                parcel.fill()
            saved = runtime.saved_of(self._node, parameter, Tensor._everything())
            if parcel:
                parcel.empty()
            if saved is not None:
                return saved
        if vars(self).get("_owner") is not None:
            return getattr(self._owner, name)
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __repr__(self) -> str:
        home = "" if self._owner is None else "torch.autograd.function."
        return f"<{home}{type(self).__name__} object at {id(self):#x}>"

    def register_prehook(self, fn: Hook) -> RemovableHandle:
        """`fn(grad_outputs)` runs before this node, and may return other gradients."""
        return add_hook(_attach(self._node, "before", lambda hook, *given: hook(given)), fn)

    def register_hook(self, fn: Hook) -> RemovableHandle:
        """`fn(grad_inputs, grad_outputs)` runs after this node, and may return other `grad_inputs`."""
        count = self._inputs
        return add_hook(
            _attach(self._node, "after", lambda hook, *given: hook(given[:count], given[count:])), fn
        )


_nodes: "weakref.WeakValueDictionary[int, Node]" = weakref.WeakValueDictionary()


@functools.cache
def _node_class(name: str) -> type[Node]:
    return type(name, (Node,), {"__module__": "builtins"})


def _node_at(edge: dict[str, Any]) -> Node:
    return _nodes.setdefault(edge["id"], _node_class(edge["name"])(edge))


def node_of(tensor: Tensor) -> Node | None:
    return None if tensor.is_leaf else _node_at(runtime.edge_of(tensor))


def _check_answer(answer: Any) -> Any:
    for item in answer or ():
        if item is not None and not isinstance(item, Tensor):
            raise TypeError(f"expected Variable, but hook returned '{type(item).__name__}'")
    return answer


def _attach(node: Any, when: int | str, run: Hook, tensor: Tensor | None = None) -> Hooks:
    """A new table of hooks. `run(hook, *gradients)` calls one, and gives the gradients that replace those."""
    table: Hooks = OrderedDict()

    def run_all(*gradients: Any) -> Any:
        answer = None
        for hook in list(table.values()):
            answer = _check_answer(run(hook, *(answer or gradients))) or answer
        return answer

    runtime.add_hook(node, when, Lent(run_all) if tensor is None else lend_for(tensor, run_all), tensor)
    return table


def _table_of(tensor: Tensor, when: str | None, run: Hook) -> Hooks:
    """One table for each history of the tensor, so that hooks that come and go leave nothing behind."""
    if not tensor.requires_grad:
        raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
    edge = runtime.edge_of(tensor)
    tables = tensor._hook_tables = tensor._hook_tables or weakref.WeakValueDictionary()
    key = edge["id"], when or ""
    table = tables.get(key)
    if table is None:
        table = tables[key] = _attach(edge["node"], when or edge["index"], run, tensor)
    return table


def hook_gradient(tensor: Tensor, hook: Hook) -> RemovableHandle:
    def run(hook: Hook, gradient: Tensor) -> Any:
        return None if (changed := hook(gradient)) is None else (changed,)

    return add_hook(_table_of(tensor, None, run), hook)


def hook_accumulation(tensor: Tensor, hook: Hook) -> RemovableHandle:
    if not tensor.is_leaf:
        raise RuntimeError("post accumulate grad hooks cannot be registered on non-leaf tensors")
    leaf = weakref.ref(tensor)

    def run(hook: Hook) -> None:
        if (alive := leaf()) is not None and hook(alive) is not None:
            raise RuntimeError("Tensor post accumulate grad hooks should return None.")

    return add_hook(_table_of(tensor, "accumulated", run), hook)
