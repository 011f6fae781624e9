"""Layers, losses and containers."""

from . import functional
from .modules import *
from .parameter import Parameter
