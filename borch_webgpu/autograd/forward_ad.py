"""Dual numbers."""

from .._absent import absent

__getattr__ = absent(__name__, "autograd runs in reverse mode only. Use torch.func.jvp.")
