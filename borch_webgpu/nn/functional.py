"""Layers as functions. They are declared in borch.ts, and found there when first used."""

import typing as _typing

from .._core.forwarding import forward_module
from ._triplet import triplet_margin_with_distance_loss  # noqa: F401

if _typing.TYPE_CHECKING:
    from _borch_ops.functional import *  # noqa: F403
else:
    # These are called as the ops that they wrap are.
    from ..sparse._embedding import embedding, embedding_bag  # noqa: F401

    __getattr__, __dir__ = forward_module(globals(), "F")
