"""The names of PyTorch's compiled core that libraries reach for."""

from .._core.members import TensorType as _TensorMeta
from .._core.overriding import DisableTorchFunction, DisableTorchFunctionSubclass, disabled_torch_function
from .._core.types import CPU, device
from . import _nn

_disabled_torch_function_impl = staticmethod(disabled_torch_function)


def _log_api_usage_once(event: str) -> None:
    """PyTorch hands this to a logger, and installs none by default."""


def _get_accelerator() -> device:
    return CPU


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"
