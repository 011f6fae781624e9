"""huggingface_hub in a tab. Its cache is its own, in a folder that the kernel keeps in the browser."""

from typing import Any


def adapt(constants: Any) -> None:
    # The store has no links.
    constants.HF_HUB_DISABLE_SYMLINKS = True
    # It would call the Hub even for a model that the site has.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True
    # Several chunks are alive at once, and Python's heap never shrinks.
    constants.DOWNLOAD_CHUNK_SIZE = 2**21
