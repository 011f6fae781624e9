"""Wrappers that spread a model over devices."""

from ..._submodules import load_on_use
from .data_parallel import DataParallel
from .distributed import DistributedDataParallel  # type: ignore[import-not-found]

__getattr__ = load_on_use(__name__)
