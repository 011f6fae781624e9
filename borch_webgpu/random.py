"""Seeds and generators. After one seed, the same calls give the numbers that PyTorch gives on the CPU."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, Self

from ._core.forwarding import runtime
from ._core.handles import Handle
from ._core.types import CPU
from ._core.types import device as Device
from ._tensor import Tensor

__all__ = [
    "Generator",
    "default_generator",
    "get_rng_state",
    "initial_seed",
    "manual_seed",
    "seed",
    "set_rng_state",
]


class Generator(Handle):
    """A stream of random numbers of its own, for the `generator` argument of random ops."""

    __module__ = "torch"
    device = CPU

    def __init__(self, device: Any = "cpu") -> None:
        if device is not None and Device(device).type != "cpu":
            raise RuntimeError(f"Cannot get a generator for '{device}': in a browser tab the device is 'cpu'")
        self._take_over(runtime.new_generator())

    def _take_over(self, holder: Handle) -> Self:
        self._handle, holder._handle = holder._handle, 0
        return self

    def manual_seed(self, seed: int) -> Self:
        if isinstance(seed, bool) or not hasattr(seed, "__index__"):
            raise RuntimeError(f"manual_seed expected a long, but got {type(seed).__name__}")
        if not -(2**63) <= int(seed) < 2**64:
            raise ValueError("Overflow when unpacking long long")
        runtime.manual_seed(int(seed), self)
        return self

    def seed(self) -> int:
        """Restarts from an unpredictable seed, and returns it."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        return runtime.initial_seed(self)

    def get_state(self) -> Tensor:
        return runtime.generator_state(self)

    def set_state(self, new_state: Tensor) -> Self:
        runtime.set_generator_state(self, new_state)
        return self

    def clone_state(self) -> "Generator":
        return Generator().set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), (self.initial_seed(), None, self.get_state())

    def __setstate__(self, state: tuple[int, None, Tensor]) -> None:
        self.set_state(state[2])


default_generator = object.__new__(Generator)._take_over(runtime.shared_generator())


def manual_seed(seed: int) -> Generator:
    """Restarts the default generator, and returns it."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Restarts the default generator from an unpredictable seed, and returns that."""
    return default_generator.seed()


def initial_seed() -> int:
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(devices: Any = None, enabled: bool = True, device_type: str | None = None) -> Iterator[None]:
    """Puts the default generator back where it was when the block ends."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)
