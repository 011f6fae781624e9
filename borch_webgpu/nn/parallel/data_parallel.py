"""Splitting a batch over devices, of which there is one."""

from typing import Any

from ..modules.module import Module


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
