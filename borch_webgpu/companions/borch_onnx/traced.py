"""The tensors that the model gets in place of its inputs, and all that it computes from them."""

import contextvars
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import torch
from torch._core.forwarding import runtime

from .extents import Extent
from .graph import Value
from .probes import Each

if TYPE_CHECKING:
    from .tracer import Tracer

current = contextvars.ContextVar[Any]("tracer", default=None)


class Traced(torch.Tensor):
    """It has no handle, so whatever takes it to the runtime without the tracer's knowledge raises."""

    tracer: "Tracer"
    value: Value
    metas: Each[torch.Tensor]
    versions: Each[int]
    """Of `metas`, when `value` was last right. Views share a version, so a write through another shows here."""
    indexed_from: "tuple[Traced, Any] | None" = None
    _shape: torch.Size | None = None

    device = torch.device("cpu")
    is_meta = requires_grad = False

    @staticmethod
    def of(tracer: "Tracer", metas: Each[torch.Tensor], value: Value) -> "Traced":
        made = object.__new__(Traced)
        made.tracer, made.metas = tracer, metas
        made.become(value)
        return made

    def become(self, value: Value) -> None:
        self.value, self._shape = value, None
        self.versions = {probe: runtime.version_of(meta) for probe, meta in self.metas.items()}

    def is_stale(self) -> bool:
        return any(
            runtime.version_of(self.metas[one]) != self.versions[one] for one in self.tracer.probes.live
        )

    @property
    def shape(self) -> torch.Size:
        if current.get() is not self.tracer:
            return self.leading.shape
        if self._shape is None:
            shapes = {probe: self.metas[probe].shape for probe in self.tracer.probes.live}
            self._shape = torch.Size(self._size(shapes, dim) for dim in range(self.ndim))
        return self._shape

    @property
    def leading(self) -> torch.Tensor:
        return self.metas[self.tracer.probes.leader]

    @property
    def ndim(self) -> int:
        return len(self.leading.shape)

    @property
    def dtype(self) -> torch.dtype:
        return self.leading.dtype

    def _size(self, shapes: Each[torch.Size], dim: int) -> Any:
        graph, probes = self.tracer.graph, self.tracer.probes
        sizes = {probe: shape[dim] for probe, shape in shapes.items()}
        if not probes.differing(sizes):
            return sizes[probes.leader]
        [value] = graph.add("Gather", *graph.add("Shape", self.value), graph.literal(dim, torch.int64))
        return Extent(graph, probes, sizes, value)

    @property
    def data(self) -> torch.Tensor:
        return self.detach()

    @data.setter
    def data(self, source: torch.Tensor) -> NoReturn:
        raise self.tracer.fail("`.data = ...`", "assign the new tensor to a variable instead.")

    def as_subclass(self, cls: type) -> Any:
        return self.detach() if cls is torch.Tensor else super().as_subclass(cls)

    def __iter__(self) -> Iterator[torch.Tensor]:
        return iter(self.unbind(0))

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.clone()

    def __copy__(self) -> torch.Tensor:
        return self.detach()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.numpy()

    def __repr__(self) -> str:
        return f"tensor(..., size={tuple(self.leading.shape)}, dtype={self.dtype})"

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> NoReturn:
        raise RuntimeError(
            "This tensor was made while torch.onnx.export traced the model, and has no values. "
            "Run the model to get a real one."
        )


def leaves(tree: Any) -> Iterator[Any]:
    """Of an op's arguments or results."""
    if isinstance(tree, slice):
        tree = (tree.start, tree.stop, tree.step)
    if isinstance(tree, (tuple, list, dict)):
        for part in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(part)
    else:
        yield tree


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, slice):
        return slice(*map_leaves(function, (tree.start, tree.stop, tree.step)))
    if isinstance(tree, dict):
        return {key: map_leaves(function, part) for key, part in tree.items()}
    if isinstance(tree, (tuple, list)):
        parts = [map_leaves(function, part) for part in tree]
        return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)
    return function(tree)


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, torch.Tensor)]
