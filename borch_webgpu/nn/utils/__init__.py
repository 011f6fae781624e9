"""Helpers that work on a model's parameters."""

from ..._submodules import load_on_use as _load_on_use

__getattr__ = _load_on_use(__name__)
