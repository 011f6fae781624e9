"""The names of PyTorch's compiled core that libraries reach for."""

from ._core.overriding import DisableTorchFunctionSubclass, disabled_torch_function

__all__ = ["DisableTorchFunction", "DisableTorchFunctionSubclass"]

DisableTorchFunction = DisableTorchFunctionSubclass
_disabled_torch_function_impl = staticmethod(disabled_torch_function)


def _log_api_usage_once(event: str) -> None:
    """PyTorch hands this to a logger, and installs none by default."""
