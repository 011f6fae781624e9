"""The release of PyTorch that this follows, built for no accelerator that PyTorch knows."""

from .torch_version import __version__

__all__ = ["__version__"]

cuda = hip = xpu = None
debug = False
