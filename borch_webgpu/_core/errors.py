"""The exception classes that the runtime's errors arrive as."""

import builtins


class OutOfMemoryError(RuntimeError):
    __module__ = "torch"


class LinAlgError(RuntimeError):
    __module__ = "torch.linalg"


def error_named(name: str) -> type[Exception]:
    own = {"OutOfMemoryError": OutOfMemoryError, "LinAlgError": LinAlgError}
    return own.get(name) or getattr(builtins, name)
