"""What `torch.compile` makes of a module. Checkpoints name this class, in a module of this name."""

from collections.abc import Sized
from typing import Any

from ..compiler import compile
from ..nn.modules.module import Module

_OWN_ATTRIBUTES = frozenset(Module._blank_state()) - {"training"} | {"_orig_mod"}


class OptimizedModule(Module):
    """Calls `_orig_mod`, and shows its attributes. That name begins every key of the state dictionary."""

    def __init__(self, mod: Module, dynamo_ctx: Any = None) -> None:
        super().__init__()
        del vars(self)["training"]
        self._orig_mod = mod

    @staticmethod
    def dynamo_ctx(function: Any) -> Any:
        """Compiles another function as this module was. Lightning gives it each of a model's steps."""
        return compile(function)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        original = super().__getattr__("_orig_mod")
        return original if name == "_orig_mod" else getattr(original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OWN_ATTRIBUTES or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        if name in _OWN_ATTRIBUTES or hasattr(type(self), name):
            super().__delattr__(name)
        else:
            delattr(self._orig_mod, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._orig_mod)})

    def __len__(self) -> int:
        if not isinstance(self._orig_mod, Sized):
            raise TypeError(f"{type(self._orig_mod).__name__} does not support len()")
        return len(self._orig_mod)

    def __reduce__(self) -> tuple[Any, ...]:
        return compile, (self._orig_mod,)
