"""transformers' `from_pretrained`, with one thread."""

import os
from typing import Any

from .downloads import advising


def adapt(hub: Any) -> None:
    # A pool here would read every weight before the first is put in its place.
    os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    # For a model with no safetensors, a thread would ask a server to convert it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    hub.cached_files = advising(hub.cached_files)
