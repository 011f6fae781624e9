"""Hears each op that the model calls, runs it on meta tensors for its shapes, and has a rule translate it."""

import functools
import inspect
import math
from typing import Any

import torch
from torch._core.overriding import DisableTorchFunction
from torch.onnx import OnnxExporterError
from torch.overrides import TorchFunctionMode

from .axes import Probe
from .calls import Call
from .constants import WRITTEN_THROUGH_ALIAS, Constants
from .encoding import ELEMENT_TYPES
from .errors import Unsupported, refusal
from .extents import Extent, number_at
from .graph import Graph, Value
from .probes import Each, Probes
from .rules import RANDOM_FACTORIES, Rule, rule_for
from .traced import Traced, leaves, map_leaves, tensors_in

# Their answers need no values.
_QUESTIONS = {
    *("dim", "ndimension", "element_size", "itemsize", "is_floating_point", "is_complex", "is_signed"),
    *("is_leaf", "is_inference", "retains_grad", "result_type", "is_same_size", "is_contiguous", "stride"),
    *("storage_offset", "nbytes", "is_conj", "is_neg"),
}
_READS = {"item", "tolist", "numpy", "equal", "allclose", "is_nonzero", "data_ptr"}
_NEEDS_VALUES = (
    "it hands a value that depends on the inputs to Python, as `if tensor:`, `int(tensor)` and `.item()` do, "
    "so the file would be right for the example alone. Keep to tensor ops, such as `torch.where`."
)
_signature = functools.cache(inspect.signature)


class Tracer(TorchFunctionMode):
    def __init__(self, graph: Graph, probes: Probes, constants: Constants, may_fold_weights: bool) -> None:
        self.graph, self.probes, self.constants = graph, probes, constants
        self._may_fold_weights = may_fold_weights
        self._depth = 0
        self.first_failure: OnnxExporterError | None = None
        """Kept, since the model may catch it and go on another way."""

    def fail(self, what: str, why: object) -> OnnxExporterError:
        failure = refusal(what, why)
        self.first_failure = self.first_failure or failure
        return failure

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(func, args, kwargs or {})
        self._depth += 1
        try:
            return self._answer(call)
        except Unsupported as why:
            # A rule calls ops too, and the user should hear of the one that they wrote.
            if self._depth > 1:
                raise
            name = {"__getitem__": "tensor[index]", "__setitem__": "tensor[index] = value"}.get(call.name)
            raise self.fail(f"`{name or call.name}`", why) from None
        finally:
            self._depth -= 1

    def _answer(self, call: Call) -> Any:
        name, given = call.name, list(leaves((call.args, call.kwargs)))
        if not any(type(leaf) in (Traced, Extent) for leaf in given) and name not in RANDOM_FACTORIES:
            return self._compute(call)
        if name == "size":
            dims = [*call.args[1:], *call.kwargs.values()]
            return call.args[0].shape[dims[0]] if dims and dims[0] is not None else call.args[0].shape
        if name in ("numel", "nelement"):
            return math.prod(call.args[0].shape)
        if name in _QUESTIONS:
            return self.probes.settle(f"`{name}`, which depends on a dynamic size", self._on_metas(call))
        if name in ("requires_grad_", "retain_grad"):
            return call.args[0]
        if name in _READS:
            raise Unsupported(_NEEDS_VALUES)
        return self.translate(call)

    def _check(self, tensor: torch.Tensor) -> None:
        if type(tensor) is not Traced:
            self.constants.check(tensor)
        elif tensor.tracer is not self:
            raise Unsupported("it uses a tensor from an earlier call, and an ONNX graph keeps no state.")
        elif tensor.is_stale():
            raise Unsupported(WRITTEN_THROUGH_ALIAS)

    def _compute(self, call: Call) -> Any:
        """A call that does not depend on the inputs simply runs."""
        if call.name not in _QUESTIONS and call.name not in ("size", "numel"):
            tensors = tensors_in((call.args, call.kwargs))
            for tensor in tensors:
                self._check(tensor)
            if call.name in _READS:
                for tensor in tensors:
                    self._use(tensor)
        if call.name != "requires_grad_" and (target := call.target) is not None:
            self.constants.before_write(call, target)
        state = torch.get_rng_state()
        result = call.function(*call.args, **call.kwargs)
        if call.kwargs.get("generator") or not state.equal(torch.get_rng_state()):
            torch.set_rng_state(state)
            return self.translate(call)
        self.constants.note(call, result)
        return result

    def _use(self, tensor: torch.Tensor) -> None:
        """For a constant whose values get into the file."""
        if not self._may_fold_weights and self.constants.comes_from_weights(tensor):
            raise Unsupported("it needs the values of a weight, which export_params=False leaves out.")
        self.constants.use(tensor)

    def value_of(self, tensor: torch.Tensor) -> Value:
        if tensor.dtype not in ELEMENT_TYPES:
            raise Unsupported(f"{tensor.dtype} has no translation. Use float32 or float16.")
        with DisableTorchFunction():
            self._check(tensor)
            if type(tensor) is Traced:
                return tensor.value
            if weight := self.constants.weight(tensor):
                self.constants.use(tensor)
                return weight
            # What is computed from weights stays in the graph, so that they keep their names and are stored once.
            if origin := self.constants.derivation(tensor):
                try:
                    return self.value_of(tensors_in(self.translate(origin[0]))[origin[1]])
                except Unsupported:
                    pass
            self._use(tensor)
            return self.constants.copy(tensor)

    def _on_metas(self, call: Call, stand_in: Any = None) -> Each[Any]:
        # A constant stays as it is where the op may read it: as a number, or as an index.
        is_indexing = call.name in ("__getitem__", "__setitem__")
        metas = {
            id(tensor): self.constants.meta(tensor)
            for place, tensor in enumerate(tensors_in((call.args, call.kwargs)))
            if type(tensor) is not Traced and (place == 0 or (tensor.ndim and not is_indexing))
        }

        def run(probe: Probe) -> Any:
            def at_probe(leaf: Any) -> Any:
                return (
                    leaf.metas[probe] if type(leaf) is Traced else metas.get(id(leaf), number_at(probe, leaf))
                )

            return (stand_in or call.function)(
                *map_leaves(at_probe, call.args), **map_leaves(at_probe, call.kwargs)
            )

        with torch.device("meta"):
            return self.probes.each(run)

    def _shapes(self, call: Call, rule: Rule) -> Each[Any]:
        try:
            results = self._on_metas(call, rule.stand_in)
        except (RuntimeError, NotImplementedError) as error:
            if "meta tensor" not in str(error):
                raise
            raise Unsupported("the shape of its result depends on the values of the inputs.") from None
        ranks = {probe: [one.ndim for one in tensors_in(result)] for probe, result in results.items()}
        what = f"`{call.name}`, whose results or their dimensions are as many as a dynamic size makes them"
        squeezes_all = call.name == "squeeze" and len(call.args) == 1 and not call.kwargs
        self.probes.settle(what + " (give it a `dim`)" * squeezes_all, ranks)
        for probe in self.probes.differing(ranks):
            self.probes.drop(probe, f"`{call.name}` gives other results.")
        return results

    def translate(self, call: Call) -> Any:
        call = call.for_values()
        if (rule := rule_for(call.name)) is None:
            raise Unsupported("it has no translation to ONNX here.")
        if torch.is_autocast_enabled("cpu"):
            raise Unsupported("autocast has no translation. Convert the model with `.half()` instead.")
        for tensor in tensors_in((call.args, call.kwargs)):
            self._check(tensor)
        target = call.target
        return self._apply(call, rule) if target is None else self._write(call, rule, target)

    def force(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Translates a rule's call, even one that could be folded."""
        with DisableTorchFunction():
            return self.translate(Call(function, args, kwargs))

    def _run_rule(self, call: Call, rule: Rule, out: Any) -> list[Any]:
        """For each tensor in `out`, a value or a tensor."""
        args = (out, *call.args) if rule.takes_out else call.args
        try:
            _signature(rule.function).bind(*args, **call.kwargs)
        except TypeError as error:
            raise Unsupported(f"these arguments have no translation ({error}).") from None
        with self:
            answer = rule.function(*args, **call.kwargs)
        return [leaf for leaf in leaves(answer) if leaf is not None]

    def _as_result(self, answer: Any, dtype: torch.dtype) -> Value:
        if dtype not in ELEMENT_TYPES:
            raise Unsupported(f"{dtype} has no translation. Use float32 or float16.")
        if isinstance(answer, Value):
            return answer
        value = self.value_of(answer)
        return value if answer.dtype is dtype else self.graph.add("Cast", value, to=dtype)[0]

    def _apply(self, call: Call, rule: Rule) -> Any:
        results = self._shapes(call, rule)
        first = call.args[0] if call.args else None
        if type(first) is Traced and all(results[probe] is first.metas[probe] for probe in self.probes.live):
            return first
        flat = {probe: tensors_in(results[probe]) for probe in self.probes.live}
        made = [
            Traced.of(self, {probe: metas[place] for probe, metas in flat.items()}, Value())
            for place in range(len(flat[self.probes.leader]))
        ]
        remaining = iter(made)
        out = map_leaves(lambda leaf: leaf if leaf is None else next(remaining), results[self.probes.leader])
        for one, answer in zip(made, self._run_rule(call, rule, out), strict=True):
            one.become(self._as_result(answer, one.dtype))
        if type(first) is Traced and _takes_a_view(call):
            out.indexed_from = call.args
        return out

    def _copy_of(self, tensor: torch.Tensor) -> Traced:
        """With the same value, and memory of its own."""
        metas = self._on_metas(Call(torch.empty_like, (tensor,), {}))
        return Traced.of(self, metas, self.value_of(tensor))

    def output(self, tensor: torch.Tensor, others: list[Value]) -> Traced:
        """Each output takes a name, so it needs a node of its own."""
        copy = self._copy_of(tensor)
        while copy.value.name or copy.value.data is not None or copy.value in others:
            copy.become(*self.graph.add("Identity", copy.value))
        return copy

    def _take_over(self, tensor: torch.Tensor) -> None:
        """Turns a constant into a traced tensor, in the variables that hold it, before it is written to."""
        origin = self.constants.origin(tensor)
        if origin and _takes_a_view(origin[0]):
            base = origin[0].args[0]
            if type(base) is not Traced:
                self._take_over(base)
            twin = self.translate(origin[0])
        else:
            twin = self._copy_of(tensor)
            self.constants.lose(tensor)
        self.constants.forget(tensor)
        tensor._handle, twin._handle = twin._handle, tensor._handle
        tensor.__class__ = Traced
        vars(tensor).update(vars(twin))

    def _write(self, call: Call, rule: Rule, target: Any) -> Any:
        if "out" in call.kwargs:
            raise Unsupported("`out=` has no translation. Use the result instead.")
        if type(target) is not Traced:
            self._take_over(target)
        # The tensors that `target` was indexed from take the write too. Any other view of it goes stale.
        bases, view = [], target
        while view.indexed_from and not view.indexed_from[0].is_stale():
            view, index = view.indexed_from
            bases.append((view, index, self._copy_of(view)))
        copies = {
            id(one): self._copy_of(one) for one in tensors_in((call.args, call.kwargs)) if type(one) is Traced
        }
        before = Call(
            call.function, *map_leaves(lambda leaf: copies.get(id(leaf), leaf), (call.args, call.kwargs))
        )
        layout = target.leading.shape, target.leading.stride()
        self._shapes(call, rule)
        self.constants.lose_those_viewed()
        if (target.leading.shape, target.leading.stride()) != layout:
            target.indexed_from, bases = None, []
        [answer] = self._run_rule(before, rule, target)
        target.become(self._as_result(answer, target.dtype))
        view = target
        for base, index, copy in bases:
            with self:
                copy[index] = view
            base.become(copy.value)
            view = base
        return None if call.name == "__setitem__" else target


def _takes_a_view(call: Call) -> bool:
    """Whether it indexes with integers and slices alone."""
    if call.name != "__getitem__":
        return False
    index = call.args[1]
    items = index if isinstance(index, tuple) else (index,)
    return all(item is None or item is ... or isinstance(item, (int, slice)) for item in items)
