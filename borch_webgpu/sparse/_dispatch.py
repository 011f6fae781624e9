"""Which ops take a sparse tensor. All others refuse one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

if TYPE_CHECKING:
    from ._tensor import SparseTensor

Handler = TypeVar("Handler", bound=Callable[..., Any])

_handlers: dict[str, tuple[Callable[..., Any], bool]] = {}
# `linalg.norm` is not `norm`.
_OWNERS = ("torch", "torch.nn.functional")


def is_sparse(value: object) -> "TypeGuard[SparseTensor]":
    return getattr(value, "is_sparse", False)


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not available for sparse tensors. Call `to_dense()` first.")


def handles(*names: str, mixed: bool = False) -> Callable[[Handler], Handler]:
    """Gives the named ops a sparse form. Unless it is `mixed`, only its first argument may be sparse."""

    def register(handler: Handler) -> Handler:
        _handlers.update(dict.fromkeys(names, (handler, mixed)))
        return handler

    return register


def dispatch(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name = function.__name__
    if not args and "input" in keywords:
        keywords = dict(keywords)
        args = (keywords.pop("input"),)
    handler, mixed = _handlers.get(name, (None, False))
    if handler is None or not (function.__module__ in _OWNERS or name.startswith("__")):
        raise unsupported(f"`{name}`")
    if "out" in keywords or (not mixed and any(map(is_sparse, (*args[1:], *keywords.values())))):
        raise unsupported(f"This form of `{name}`")
    return handler(*args, **keywords)
