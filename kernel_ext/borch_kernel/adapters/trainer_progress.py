"""`Trainer` shows its progress as a table in a notebook, which transformers knows only by ipykernel's application."""

import sys
from typing import Any


def adapt(import_utils: Any) -> None:
    import_utils.is_in_notebook = lambda: not hasattr(sys.modules["__main__"], "__file__")
