"""Handles that remove hooks."""

from .._hooks import RemovableHandle

__all__ = ["RemovableHandle"]
