"""CUDA as a CPU build of PyTorch has it. The lines that time GPU work do wait for this tab's GPU."""

import time
from typing import Any

from .._core.errors import OutOfMemoryError
from .._core.forwarding import runtime
from .._tensor import Tensor
from ..accelerator import device_count, empty_cache, is_available, synchronize
from . import amp

is_initialized = is_available


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return False


def manual_seed(seed: int) -> None:
    """There is no CUDA generator: `torch.manual_seed` seeds every draw."""


manual_seed_all = manual_seed


def memory_allocated(device: Any = None) -> int:
    """Nothing is on a CUDA device. `torch.memory()` gives the tab's own figures."""
    return 0


max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated


def reset_peak_memory_stats(device: Any = None) -> None:
    """There are no figures to reset."""


reset_max_memory_allocated = reset_peak_memory_stats


def get_rng_state_all() -> list[Tensor]:
    return []


def set_rng_state_all(new_states: Any) -> None:
    """There is no CUDA generator to restore."""


def _needs_cuda(*args: Any, **kwargs: Any) -> Any:
    return Tensor().cuda()


current_device = set_device = get_device_name = get_device_capability = get_device_properties = _needs_cuda
device = Stream = current_stream = mem_get_info = memory_summary = get_rng_state = init = _needs_cuda
FloatTensor = DoubleTensor = HalfTensor = LongTensor = IntTensor = ByteTensor = BoolTensor = _needs_cuda


class Event:
    """A moment at which all the work before it was done."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        self._time: float | None = None

    def record(self, stream: Any = None) -> None:
        runtime.synchronize()
        self._time = time.perf_counter()

    def synchronize(self) -> None:
        """`record` has already waited."""

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds."""
        if self._time is None or end_event._time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return 1000 * (end_event._time - self._time)
