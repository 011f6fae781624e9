"""Export to ONNX. The work is in `borch_onnx`, which is fetched at the first export."""

import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._absent import absent
from .compiler import is_exporting

__all__ = [
    "ONNXProgram",
    "OnnxExporterError",
    "OperatorExportTypes",
    "TrainingMode",
    "export",
    "is_in_onnx_export",
]
__getattr__ = absent(__name__)

_DEFAULT_OPSET = 20
_NOT_OFFERED = (
    *("custom_translation_table", "custom_opsets", "export_modules_as_functions"),
    *("verify", "report", "profile", "dump_exported_program"),
)
# They tune steps of PyTorch's exporters that change no result.
_WITHOUT_EFFECT = ("do_constant_folding", "optimize", "external_data", "autograd_inlining", "artifacts_dir")


class TrainingMode(enum.Enum):
    EVAL = 0
    PRESERVE = 1
    TRAINING = 2


class OperatorExportTypes(enum.Enum):
    ONNX = 0


class OnnxExporterError(RuntimeError):
    """The model does something that an ONNX graph would not repeat."""


class ONNXProgram:
    """An exported model. It shares its weights with the module, and prints as its graph."""

    def __init__(self, model: Any) -> None:
        self.model = model
        """Its `metadata_props`, from text to text, go into the file."""

    def save(self, destination: Any, *, external_data: bool | None = None) -> None:
        """Writes one file, to a path or a binary file object."""
        from ._replacing import replacing

        if external_data:
            raise NotImplementedError(
                "external_data=True is not available: the weights go into the one file."
            )
        if isinstance(destination, (str, os.PathLike)):
            with replacing(destination) as file:
                self.model.write(file)
        elif hasattr(destination, "write"):
            self.model.write(destination)
        else:
            raise TypeError(f"Expected a path or a binary file, not {type(destination).__name__}")

    def optimize(self) -> None:
        """Unused and repeated nodes are already gone, and a runtime folds constants as it loads the file."""

    def __repr__(self) -> str:
        return str(self.model)


def is_in_onnx_export() -> bool:
    return is_exporting()


def export(
    model: Any,
    args: Any = (),
    f: Any = None,
    *,
    kwargs: dict[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    dynamic_shapes: Any = None,
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    **options: Any,
) -> ONNXProgram | None:
    """Writes what `model(*args, **kwargs)` computes to `f`, a path or a binary file.

    `dynamic_axes={"images": {0: "batch"}}` lets the input that `input_names` calls "images" have any batch size.
    With `dynamo`, the program is returned too, and `f` may be left out.
    """
    from borch_onnx.arguments import Arguments
    from borch_onnx.program import build

    from .nn import Module

    for name, value in options.items():
        if name not in (*_NOT_OFFERED, *_WITHOUT_EFFECT):
            raise TypeError(f"export() got an unexpected keyword argument '{name}'")
        if value and name in _NOT_OFFERED:
            raise NotImplementedError(f"torch.onnx.export has no `{name}` here. Export in desktop PyTorch.")
    if not isinstance(model, Module):
        raise TypeError(f"Expected an nn.Module to export, not {type(model).__name__}")
    if not isinstance(training, TrainingMode):
        raise TypeError(f"'training' should be a torch.onnx.TrainingMode enum, but got '{type(training)}'.")
    if not isinstance(operator_export_type, OperatorExportTypes):
        raise TypeError("operator_export_type can only be torch.onnx.OperatorExportTypes.ONNX")
    if not dynamo and dynamic_shapes:
        raise ValueError(
            "The exporter only supports dynamic shapes through parameter dynamic_axes when dynamo=False."
        )
    if not dynamo and f is None:
        raise ValueError("With dynamo=False nothing is returned, so `f` must say where to write.")
    built = build(
        model,
        Arguments(model, args, kwargs, dynamo),
        input_names=input_names,
        output_names=output_names,
        dynamic_axes=dynamic_axes or {},
        dynamic_shapes=dynamic_shapes,
        opset=_DEFAULT_OPSET if opset_version is None else opset_version,
        training=None if training is TrainingMode.PRESERVE else training is TrainingMode.TRAINING,
        stores_weights=export_params,
        lists_weights=bool(keep_initializers_as_inputs),
    )
    program = ONNXProgram(built)
    if verbose:
        print(program)
    if f is not None:
        program.save(f)
    return program if dynamo else None
