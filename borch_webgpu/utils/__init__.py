"""Data loading and other tools. Each submodule loads when first used."""

from .._submodules import load_on_use

__getattr__ = load_on_use(__name__)
