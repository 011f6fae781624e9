"""Layers, losses and containers."""

from .._submodules import load_on_use as _load_on_use
from . import functional, init
from .modules import *
from .parallel import DataParallel
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__getattr__ = _load_on_use(__name__)
