"""Runs the same source on real PyTorch and on ours, in Pyodide in a real browser."""

from .compare import Case, assert_same, reference
from .tab import RemoteError, Tab

__all__ = ["Case", "RemoteError", "Tab", "assert_same", "reference"]
