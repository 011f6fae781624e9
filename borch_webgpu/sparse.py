"""Sparse tensors."""

from ._absent import absent

__getattr__ = absent(__name__, "every tensor is dense here. Use ordinary tensors and ops.")
