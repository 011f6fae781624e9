"""The Workbench: an app in a cell, which teaches a model to sort photos. It needs the borch-notebook kernel."""

from .app import Workbench

__all__ = ["Workbench"]
