"""Automatic differentiation."""

from .grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from .passes import backward, grad

__all__ = ["backward", "enable_grad", "grad", "inference_mode", "no_grad", "set_grad_enabled"]
