"""Counts the floating-point operations of products, convolutions and attention, by module."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Self

from .. import ops
from .._core.forwarding import runtime
from ..nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

__all__ = ["FlopCounterMode"]

_GLOBAL = "Global"
_HEADINGS = ("Module", "FLOP", "% Total")
_SUFFIXES = ("", "K", "M", "B", "T")
# What PyTorch counts the products of these ops and nodes as. It does not count those with a vector.
_COUNTED_AS = {
    "MvBackward0": None,
    **dict.fromkeys(("addmm", "addmm_"), "addmm"),
    **dict.fromkeys(("baddbmm", "baddbmm_"), "baddbmm"),
    **dict.fromkeys(("einsum", "scaledDotProductAttention"), "bmm"),
    "ConvolutionBackward0": "convolution_backward",
}
_open: list["FlopCounterMode"] = []


def _collect() -> None:
    """Hands what the runtime has counted since the last time to each counter that is open."""
    for kind, flops, cause, node in runtime.take_flops(True):
        if op := _COUNTED_AS.get(cause, kind):
            for counter in _open:
                counter._add(op, flops, node)


class FlopCounterMode:
    """Counts in its block, and with `display` prints a table of the modules down to `depth` when that ends."""

    def __init__(
        self, mods: Any = None, depth: int | None = 2, display: bool = True, custom_mapping: Any = None
    ) -> None:
        if custom_mapping:
            raise NotImplementedError("custom_mapping is not available: there are no ATen ops here to map.")
        self.depth, self.display = depth, display
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[Any, str] = {}
        # Each call of a module has its name, and the nodes of the graph that it made.
        self._running: list[tuple[Any, int]] = []
        self._finished: list[tuple[str, range]] = []

    def __enter__(self) -> Self:
        _collect()
        self._counts.clear()
        self._hooks = (
            register_module_forward_pre_hook(self._begin),
            register_module_forward_hook(self._end),
        )
        _open.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _collect()
        _open.remove(self)
        runtime.take_flops(bool(_open))
        for hook in self._hooks:
            hook.remove()
        self._names, self._running, self._finished = {}, [], []
        if self.display:
            print(self.get_table())

    def _begin(self, module: Any, args: Any) -> None:
        _collect()
        if module not in self._names:
            self._names = {
                inner: name for name, inner in module.named_modules(prefix=type(module).__name__)
            } | self._names
        self._running.append((module, runtime.mark_graph()))

    def _end(self, module: Any, args: Any, output: Any) -> None:
        _collect()
        # A call that raised has never ended.
        while self._running:
            ended, first_node = self._running.pop()
            self._finished.append((self._names[ended], range(first_node, runtime.mark_graph())))
            if ended is module:
                break

    def _add(self, op: str, flops: int, node: int) -> None:
        names = {_GLOBAL, *(self._names[module] for module, _ in self._running)}
        if node >= 0:
            names.update(name for name, nodes in self._finished if node in nodes)
        for name in names:
            self._counts[name][op] += flops

    def _settled(self) -> dict[str, Counter[str]]:
        if self in _open:
            _collect()
        return self._counts

    def get_total_flops(self) -> int:
        return self._settled()[_GLOBAL].total()

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        """The counts by the dotted name of a module, or "Global", and then by op."""
        return {
            name: {getattr(ops.aten, op): flops for op, flops in counts.items()}
            for name, counts in self._settled().items()
        }

    flop_counts = property(get_flop_counts)

    def _rows(self, depth: int | None) -> Iterator[tuple[str, int]]:
        total, counts = self.get_total_flops(), self._counts
        shown = sorted(
            name for name in counts if name != _GLOBAL and (depth is None or name.count(".") < depth)
        )
        has_others = all(counts[name].total() < total for name in shown)
        for name in [_GLOBAL, *shown] if has_others else shown:
            indent = "" if name == _GLOBAL else " " * (name.count(".") + has_others)
            ops = counts[name]
            yield indent + name, ops.total()
            yield from ((f"{indent} - aten.{op}", flops) for op, flops in ops.items())

    def get_table(self, depth: int | None = None) -> str:
        total = self.get_total_flops()
        thousands = min(max(len(str(total)) - 2, 0) // 3, len(_SUFFIXES) - 1)
        rows = [
            (name, f"{flops / 1000**thousands:.3f}{_SUFFIXES[thousands]}", f"{flops / (total or 1):.2%}")
            for name, flops in self._rows(self.depth if depth is None else depth)
        ]
        widths = [
            max(len(title) + 2, *map(len, cells)) for title, *cells in zip(_HEADINGS, *rows, strict=True)
        ]
        return "\n".join(
            f"{name:<{widths[0]}}  {flops:>{widths[1]}}  {share:>{widths[2]}}"
            for name, flops, share in (_HEADINGS, ["-" * width for width in widths], *rows)
        )
