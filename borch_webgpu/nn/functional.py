"""Layers as functions. They are declared in borch.ts, and found there when first used."""

from .._core.forwarding import forward_module
from ..sparse._embedding import embedding, embedding_bag  # noqa: F401
from ._triplet import triplet_margin_with_distance_loss  # noqa: F401

__getattr__, __dir__ = forward_module(globals(), "F")
