"""Quantised models."""

from ._absent import absent

__getattr__ = absent(__name__, "there are no quantised dtypes here. Do this step in desktop PyTorch.")
