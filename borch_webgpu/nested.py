"""Tensors with ragged dimensions."""

from ._absent import absent

__getattr__ = absent(__name__, "every tensor is rectangular here. Pad the sequences, and use a mask.")
