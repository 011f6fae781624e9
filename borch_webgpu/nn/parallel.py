"""Wrappers that spread a model over devices. There is one device, so there is nothing to spread."""

from typing import Any, NoReturn

from .modules.module import Module


class DataParallel(Module):
    """Calls `module`, as PyTorch's does on a machine with no CUDA."""

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)


class DistributedDataParallel(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            "DistributedDataParallel needs several processes, and a browser tab has one. "
            "Use the model itself."
        )
