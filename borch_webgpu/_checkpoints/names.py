"""What the classes and functions that a checkpoint names are here, and which of them can do no harm."""

import functools
import re
from typing import Any

import torch

from .. import _utils
from .._core.types import DTYPES
from ..amp import GradScaler
from ..nn import functional
from ..storage import STORAGE_TYPES
from .placeholders import Discarded, Unloaded

_REBUILDERS = (name for name in vars(_utils) if name.startswith("_rebuild_"))
HARMLESS = {
    *(f"torch.{name}" for name in (*DTYPES, *STORAGE_TYPES, "Size", "Tensor", "device")),
    *(f"torch.{dtype._label}Tensor" for dtype in DTYPES.values()),
    # Earlier releases of borch saved these by name.
    *(f"torch.{name}" for name in ("strided", "contiguous_format", "preserve_format", "channels_last")),
    "torch.channels_last_3d",
    *(f"torch._utils.{name}" for name in _REBUILDERS),
    *(f"builtins.{name}" for name in ("set", "bytearray", "complex")),
    "torch._tensor._rebuild_from_type_v2",
    "torch.nn.parameter.Parameter",
    "torch.serialization._get_layout",
    "torch.storage.TypedStorage",
    "torch.storage.UntypedStorage",
    "collections.OrderedDict",
    "collections.Counter",
    "_codecs.encode",
}

_ABSENT_CONSTANT = re.compile(
    r"torch\.(complex32|float[48]_\w+|bits[\dx]+|u?int[1-7]|qu?int[\dx]+|per_(tensor|channel)_(affine|symmetric)\w*)"
)
_ABSENT_CLASS = re.compile(
    r"torch\.((cuda\.|sparse\.|cuda\.sparse\.)\w+Tensor|nested\._internal\.nested_tensor\.(NestedTensor|_rebuild_njt)"
    r"|_dynamo\.decorators\._DimRange)"
)
_COMPILERS_STATE = re.compile(r"torch\.(_dynamo\.(?!eval_frame\.OptimizedModule)|_inductor\.|_TorchCompile)")
_QUANTIZED_STORAGE = re.compile(r"torch\.QU?Int[\dx]+Storage")


@functools.cache
def stand_in(path: str) -> Any:
    """What takes the place of a harmless name that borch does not have, or None."""
    if _ABSENT_CONSTANT.fullmatch(path):
        return Unloaded.of(path)
    if _ABSENT_CLASS.fullmatch(path):
        return type(
            Unloaded.__name__, (Unloaded,), {"_what": "a nested tensor" if "nested" in path else path}
        )
    if _QUANTIZED_STORAGE.fullmatch(path):
        return STORAGE_TYPES["IntStorage" if "32" in path else "ByteStorage"]
    return STORAGE_TYPES.get(path.removeprefix("torch.cuda."))


def renamed(module: str, name: str) -> Any:
    """What is here under another name, or None. PyTorch's built-ins pickle under those of its C++ modules."""
    if module == "torch._C._nn":
        return getattr(functional, name)
    if _COMPILERS_STATE.match(f"{module}.{name}"):
        return Discarded
    if module == "torch.utils.data._utils.collate":
        return getattr(torch.utils.data, name)
    return {
        ("torch.amp.grad_scaler", "GradScaler"): GradScaler,
        ("torch.cuda.amp.grad_scaler", "GradScaler"): GradScaler,
        ("torch.amp.grad_scaler", "_refresh_per_optimizer_state"): dict,
        ("torch._C", "_VariableFunctionsClass"): torch,
        ("torch", "_VariableFunctionsClass"): torch,
        ("torch._C", "Generator"): torch.Generator,
        ("torch._tensor", "_rebuild_from_type_v2"): _utils._rebuild_with_class,
    }.get((module, name))


def dtype_of(storage_type: Any) -> Any:
    """An untyped storage is one of bytes."""
    return getattr(storage_type, "dtype", torch.uint8)
