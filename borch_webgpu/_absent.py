"""Parts of PyTorch that cannot exist in a browser tab. Importing one works, and using it says why not."""

from collections.abc import Callable
from typing import Any, NoReturn


class _Absent:
    def __init__(self, name: str, reason: str) -> None:
        self._name, self._reason = name, reason

    def __getattr__(self, name: str) -> "_Absent":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Absent(f"{self._name}.{name}", self._reason)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{self._name} is not available: {self._reason}")


def absent(module: str, reason: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, under which every public name exists and raises when it is called."""
    return _Absent(module, reason).__getattr__
