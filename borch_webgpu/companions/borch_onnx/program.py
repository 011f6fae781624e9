"""From the arguments of `torch.onnx.export` to a model that can be written."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._core.calls import warn
from torch.nn.parameter import is_lazy

from .arguments import Arguments, port_names
from .axes import by_tensor, input_shapes, labelled
from .encoding import IR_VERSIONS, Model
from .exporting import Export


def _opset(asked: int) -> int:
    oldest, newest = min(IR_VERSIONS), max(IR_VERSIONS)
    if not isinstance(asked, int) or not 7 <= asked <= newest:
        raise ValueError(f"Unsupported ONNX opset version: {asked}. Use one from {oldest} to {newest}.")
    if asked < oldest:
        warn(f"opset_version={asked} is older than any that is written here. The file has opset {oldest}.")
    return max(asked, oldest)


def _input_names(given: Sequence[str] | None, defaults: list[str], weights: int) -> list[str]:
    """PyTorch's older exporter counts the weights as inputs, so tutorials name them too."""
    if isinstance(given, (list, tuple)) and 0 < len(given) - len(defaults) <= weights:
        surplus = list(given[len(defaults) :])
        warn(f"The input_names {surplus} name no input. Weights keep their names in the state_dict.")
        given = given[: len(defaults)]
    return port_names("input", given, defaults, ())


def build(
    model: torch.nn.Module,
    arguments: Arguments,
    *,
    input_names: Sequence[str] | None,
    output_names: Sequence[str] | None,
    dynamic_axes: Mapping[str, Any],
    dynamic_shapes: Any,
    opset: int,
    training: bool | None,
    stores_weights: bool,
    lists_weights: bool,
) -> Model:
    if any(map(is_lazy, (*model.parameters(), *model.buffers()))):
        raise ValueError("The model has lazy layers with no weights yet. Call it once before the export.")
    names = _input_names(input_names, arguments.default_names(), len(model.state_dict()))
    if dynamic_shapes is None:
        labels = [dynamic_axes.get(name, {}) for name in names]
    else:
        labels = list(by_tensor(dynamic_shapes, arguments.by_name))
    shapes = input_shapes(dict(zip(names, arguments.tensors, strict=True)), labels)
    export = Export(model, arguments, names, shapes, _opset(opset), training, stores_weights)
    recording = export.record()

    defaults = [f"output_{place}" if place else "output" for place in range(len(recording.outputs))]
    results = port_names("output", output_names, defaults, names)
    for name in dynamic_axes:
        if name not in (*names, *results):
            raise ValueError(
                f"Provided key {name} for dynamic axes is not a valid input/output name. "
                f"The inputs are {names} and the outputs {results}."
            )
    outputs = [
        export.output_port(output, name, labelled(name, dynamic_axes.get(name, {}), output.ndim))
        for output, name in zip(recording.outputs, results, strict=True)
    ]
    return Model(recording.graph, export.input_ports(recording), outputs, stores_weights, lists_weights)
