"""The classes of results with named fields, such as `torch.return_types.max`."""

import typing as _typing

from ._core.forwarding import entry as _entry
from ._core.results import result_type as _result_type

if _typing.TYPE_CHECKING:
    from _borch_ops.return_types import *  # noqa: F403


def __getattr__(name: str) -> type:
    op = name.removeprefix("linalg_")
    for declaration in _entry("torch" if op == name else "linalg", op).get("declarations", ()):
        if declaration["returns"].startswith("("):
            return _result_type(name, declaration["returns"])
    raise AttributeError(f"module 'torch.return_types' has no attribute '{name}'")
