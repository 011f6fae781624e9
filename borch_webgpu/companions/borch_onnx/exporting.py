"""Traces a model, and makes sure that the graph holds at the other sizes of its dynamic axes."""

import contextlib
import io
from dataclasses import dataclass
from typing import Any

import torch
from torch._trees import map_tree

from . import isolation
from .arguments import Arguments
from .axes import EXAMPLE, Axis, Probe, Shape, axes_of, describe, probes_for, size_at
from .constants import Constants
from .encoding import ELEMENT_TYPES, Port
from .errors import Unsupported, escape, refusal
from .graph import Graph, Value
from .probes import BAD_SIZE, Probes
from .traced import Traced, current
from .tracer import Tracer

_MOST_EXTRA_PROBES = 64


@dataclass
class Recording:
    graph: Graph
    probes: Probes
    inputs: list[Value]
    outputs: list[Traced]

    def fingerprint(self) -> list[Any]:
        return self.graph.fingerprint([output.value for output in self.outputs])


@dataclass
class Export:
    model: torch.nn.Module
    arguments: Arguments
    names: list[str]
    shapes: list[Shape]
    opset: int
    training: bool | None
    """None keeps each module's own mode."""
    stores_weights: bool

    def record(self) -> Recording:
        probes = probes_for(self.shapes)
        recording = self._trace(probes, EXAMPLE)
        with contextlib.redirect_stdout(io.StringIO()):
            self._resolve_doubts(recording, probes)
            if extra := [probe for probe in dict.fromkeys(recording.probes.wanted) if probe not in probes]:
                probes += extra[:_MOST_EXTRA_PROBES]
                recording = self._trace(probes, EXAMPLE)
                self._resolve_doubts(recording, probes)
        for axis in axes_of(self.shapes):
            if axis.must_vary and not _varies(axis, recording.probes) and axis.least != axis.most:
                probe = next(probe for probe in probes if axis in dict(probe))
                why = f"the model takes no size but {axis.example} there. When {describe(probe)}: "
                raise refusal(
                    f"the axis '{axis.name}' as dynamic", why + recording.probes.failures[probe], ""
                )
        return recording

    def _resolve_doubts(self, recording: Recording, probes: list[Probe]) -> None:
        """Where Python got another answer than the example's, it must build the same graph or refuse that size."""
        for probe, (what, line, _) in recording.probes.doubts.items():
            try:
                agrees = self._trace(probes, probe).fingerprint() == recording.fingerprint()
            except Exception as error:
                # Any other error may come of the trace itself, and says nothing about the model.
                agrees = type(error) in (*BAD_SIZE, NotImplementedError, ZeroDivisionError, Exception)
                if agrees and probe in recording.probes.live:
                    recording.probes.drop(probe, f"{error!r}{line}")
            if not agrees:
                why = f"when {describe(probe)} the model does something else than the file would."
                raise refusal(what, f"{why} Rewrite this line, or make the axis static.", line)

    def _trace(self, sizes: list[Probe], leader: Probe) -> Recording:
        weights = dict([*self.model.named_parameters(), *self.model.named_buffers()])
        constants = Constants({name: one for name, one in weights.items() if not one.is_sparse})
        tracer = Tracer(Graph(self.opset), Probes(sizes, leader), constants, self.stores_weights)
        values = [Value(name) for name in self.names]
        inputs = [
            _input(tracer, *parts) for parts in zip(self.arguments.tensors, self.shapes, values, strict=True)
        ]
        token = current.set(tracer)
        try:
            with isolation.modules_restored(self.model), isolation.generators_restored(), torch.no_grad():
                before = isolation.tensors_by_name(self.model)
                outputs = self._run(tracer, inputs)
                changed = [
                    f"`{name}`"
                    for name, now in isolation.tensors_by_name(self.model).items()
                    if any(map(constants.is_used, old := before.get(name, []))) and not _are_equal(old, now)
                ]
        finally:
            current.reset(token)
            written = constants.restore()
        if state := changed + written:
            why = f"it reads and changes {state[0]}, and an ONNX graph keeps no state."
            raise refusal(
                "this model", f"{why} If only its first call does, call it once before the export.", ""
            )
        return Recording(tracer.graph, tracer.probes, values, outputs)

    def _run(self, tracer: Tracer, inputs: list[Traced]) -> list[Traced]:
        state = torch.get_rng_state()
        try:
            with isolation.as_a_trace(), tracer:
                # Here, since a module's own `train` may write to its weights.
                if self.training is not None:
                    self.model.train(self.training)
                returned = self.arguments.call(self.model, inputs)
        except Exception as error:
            raise (tracer.first_failure or escape(error) or error) from error.__cause__
        if tracer.first_failure:
            raise tracer.first_failure
        if not state.equal(torch.get_rng_state()):
            raise refusal("this model", "a random transform in it would draw once and for all.", "")
        return _outputs(tracer, returned)

    def input_ports(self, recording: Recording) -> list[Port]:
        return [
            Port(value, name, tensor.dtype, [_label(size, recording.probes) for size in shape])
            for value, name, tensor, shape in zip(
                recording.inputs, self.names, self.arguments.tensors, self.shapes, strict=True
            )
        ]

    def output_port(self, output: Traced, name: str, labels: dict[int, Any]) -> Port:
        probes = output.tracer.probes
        shape: list[int | str] = []
        for dim in range(output.ndim):
            sizes = {probe: output.metas[probe].shape[dim] for probe in probes.live}
            same = (
                axis.name
                for axis in axes_of(self.shapes)
                if all(size == size_at(probe, axis) for probe, size in sizes.items())
            )
            found = next(same, f"{name}_{dim}") if probes.differing(sizes) else sizes[EXAMPLE]
            shape.append(labels[dim] if isinstance(labels.get(dim), str) else found)
        return Port(output.value, name, output.dtype, shape)


def _are_equal(old: list[torch.Tensor], now: list[torch.Tensor]) -> bool:
    if len(old) != len(now) or Traced in map(type, old + now):
        return False
    return all(one.is_set_to(other) or one.equal(other) for one, other in zip(old, now, strict=True))


def _varies(axis: Axis, probes: Probes) -> bool:
    return any(axis in dict(probe) for probe in probes.live)


def _label(size: int | Axis, probes: Probes) -> int | str:
    if isinstance(size, Axis):
        return size.name if _varies(size, probes) else size.example
    return size


def _input(tracer: Tracer, example: torch.Tensor, shape: Shape, value: Value) -> Traced:
    if example.dtype not in ELEMENT_TYPES or example.is_sparse:
        kind = "a sparse tensor" if example.is_sparse else example.dtype
        raise refusal(f"the input '{value.name}'", f"{kind} has no translation.", "")

    def blank(probe: Probe) -> torch.Tensor:
        return torch.empty([size_at(probe, size) for size in shape], dtype=example.dtype, device="meta")

    return Traced.of(tracer, tracer.probes.each(blank), value)


def _outputs(tracer: Tracer, returned: Any) -> list[Traced]:
    outputs: list[Traced] = []

    def take(leaf: Any) -> None:
        if isinstance(leaf, (int, float, torch.Size)):
            with tracer:
                leaf = torch.tensor(leaf)
        if isinstance(leaf, torch.Tensor):
            outputs.append(tracer.output(leaf, [output.value for output in outputs]))
        elif leaf is not None:
            raise Unsupported(
                f"a {type(leaf).__name__} is among them. Return tensors, in tuples, lists or dicts."
            )

    try:
        map_tree(take, returned)
        if not outputs:
            raise Unsupported("there is no tensor among them.")
    except Unsupported as why:
        raise refusal("the model's results", why, "") from None
    return outputs
