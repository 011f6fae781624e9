"""What transformers puts around the `vmap` that builds an attention mask."""

import contextlib


class TransformGetItemToIndex(contextlib.nullcontext[None]):
    """Lets a mapped function index with its arguments. Our `vmap` is a loop, in which it always can."""
