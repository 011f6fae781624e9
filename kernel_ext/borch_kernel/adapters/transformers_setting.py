"""Tells transformers where it is: in a notebook, and where no native kernel from the Hub could run."""

import os
import sys
from typing import Any


def _is_in_notebook() -> bool:
    """The library's own test looks for ipykernel's application. This one chooses `Trainer`'s progress table."""
    return not hasattr(sys.modules["__main__"], "__file__")


def adapt(import_utils: Any) -> None:
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    import_utils.is_in_notebook = _is_in_notebook
