"""The release of PyTorch that this follows, built for no accelerator that PyTorch knows."""

from .torch_version import TorchVersion

__version__ = TorchVersion("2.13.0+borch")
cuda = hip = xpu = None
debug = False
