"""Names for annotations."""

from ._core.types import device
from ._tensor import Tensor

__all__ = ["Device", "Number", "Tensor"]

Number = int | float | bool
Device = device | str | int | None
