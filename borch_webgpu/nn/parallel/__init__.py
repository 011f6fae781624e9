"""Wrappers that spread a model over devices."""

from typing import Any, NoReturn

from ..._absent import absent
from ..modules.module import Module
from .data_parallel import DataParallel


class DistributedDataParallel(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            "DistributedDataParallel needs several processes, and a browser tab has one. "
            "Use the model itself."
        )


__getattr__ = absent(__name__, "a browser tab has one device. Call the model on the whole batch.")
