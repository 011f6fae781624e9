"""The release of PyTorch that this follows, built for no accelerator that PyTorch knows."""

import operator
import re
from collections.abc import Callable
from typing import Any


def _compare(holds: Callable[[Any, Any], bool]) -> Callable[[str, Any], bool]:
    def numbers(version: Any) -> list[int]:
        parts = version if isinstance(version, tuple) else re.findall(r"\d+", str(version).partition("+")[0])
        return [*map(int, parts), 0, 0][:3]

    return lambda self, other: holds(numbers(self), numbers(other))


class TorchVersion(str):
    """Orders as a version: as text, 2.13 would come before 2.2."""

    __lt__, __le__, __gt__, __ge__ = map(_compare, (operator.lt, operator.le, operator.gt, operator.ge))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


__version__ = TorchVersion("2.13.0+borch")
cuda = hip = xpu = None
debug = False
