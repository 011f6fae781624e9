"""The part of a call that needs Python: unusual arguments, pauses, warnings and errors.

`borch_ts/bridge/cpython/` reads the usual arguments and makes the results, and describes the messages.
"""

import gc
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from . import bridge
from .bridge import Message
from .errors import error_named
from .handles import Handle, Lent, Memory, collect_returned
from .overriding import ask, open_modes, overriders_among, plain_classes
from .results import result_type
from .types import DTYPES, PYTHON_DTYPES, Named, device, dtype

tensor_class: Any = Handle
"""`Tensor`, which sets this once it is defined in terms of this module."""

open_scopes: list[Any] = []
_unadopted: list[Any] = []
"""The runtime puts the tensors that it makes here while a scope is open."""
_PACKAGE = __file__.removesuffix("_core/calls.py")
_READABLE = {int, bool, float, str, type(None), type(...)}


class _Described(tuple[Any, ...]):
    """Stands for an argument that the runtime cannot read: a kind, and what it needs to know of that kind."""

    __slots__ = ()


def _prepared(items: Iterable[Any], doubtful: list[Any]) -> list[Any]:
    """`items` as the runtime can read them. Those that may have a `__torch_function__` go into `doubtful`."""
    return [
        item if (kind := type(item)) in plain_classes or kind in _READABLE else _prepare(item, doubtful)
        for item in items
    ]


def _prepare(item: Any, doubtful: list[Any]) -> Any:
    kind = type(item)
    if kind is list:
        return _prepared(item, doubtful)
    if kind is tuple:
        return tuple(_prepared(item, doubtful))
    if kind is slice:
        return slice(*_prepared((item.start, item.stop, item.step), doubtful))
    if issubclass(kind, Handle):
        doubtful.append(item)
        return item
    if isinstance(item, (tuple, list, range)):
        return _Described(("sequence", type_name(item), _prepared(item, doubtful)))
    if isinstance(item, Lent):
        return _Described(("lent", item.id))
    if isinstance(item, Memory):
        return _Described(("memory", item.address, item.length))
    plain = _as_plain(item)
    if plain is not item:
        return _prepared((plain,), doubtful)[0]
    doubtful.append(item)
    return _Described(("opaque", type_name(item)))


def type_name(value: object) -> str:
    kind = type(value)
    return (
        kind.__name__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__name__}"
    )


def _as_plain(item: Any) -> Any:
    if isinstance(item, dtype) and item._name not in DTYPES:
        raise NotImplementedError(f"No tensor here can be {item}. Use float16 or bfloat16.")
    if isinstance(item, Named):
        return item._name
    if isinstance(item, device):
        return str(item)
    if isinstance(item, type):
        return PYTHON_DTYPES.get(item, item)
    if isinstance(item, complex):
        return tensor_class._of_complex(item)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(item, (numpy.generic, numpy.ndarray)):
        return item.item() if item.ndim == 0 else item
    if isinstance(item, float):
        return float(item)
    if isinstance(item, str):
        return "".join(item)
    return item.__index__() if hasattr(item, "__index__") else item


def invoke(
    op: int, args: tuple[Any, ...], keywords: dict[str, Any] | None = None, function: Any = None
) -> Any:
    """`function` is the op as users know it, if their classes may take it over."""
    # Before the arguments are prepared, which would turn a trace's sizes into plain integers.
    if open_modes and function and (overriders := overriders_among((*args, *(keywords or {}).values()))):
        return ask(overriders, function, args, keywords)
    doubtful: list[Any] = []
    given = _prepared(args, doubtful)
    named = dict(zip(keywords, _prepared(keywords.values(), doubtful), strict=True)) if keywords else {}
    if doubtful:
        if function and (overriders := overriders_among((*args, *(keywords or {}).values()))):
            return ask(overriders, function, args, keywords)
        if _holds_sparse(args):
            raise NotImplementedError("This is not available for sparse tensors. Call `to_dense()` first.")
    return conclude(bridge.call(op, *given, **named))


def _holds_sparse(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_holds_sparse, value))
    return isinstance(value, tensor_class) and value.is_sparse


def conclude(message: Message) -> Any:
    """The value of a call whose first reply was `message`."""
    while True:
        while _unadopted:
            tensor = _unadopted.pop()
            if open_scopes:
                open_scopes[-1].adopt(tensor)
        kind = message[0]
        if kind == "value":
            return message[1]
        if kind == "named":
            return result_type(message[2], message[3])(message[1])
        if kind == "error":
            raise error_named(message[1])(message[2])
        message = _warn(*message[1:]) if kind == "warn" else _serve(message)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns, naming the line of the user's code that led here."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))  # type: ignore[call-overload]  # noqa: B028


def _warn(texts: tuple[str, ...], message: Message) -> Message:
    try:
        for text in texts:
            warn(text)
    except BaseException:
        if message[0] in ("wait", "call", "collect garbage"):
            bridge.abandon(message[1])
        raise
    return message


def _serve(message: Message) -> Message:
    """Does what a paused task needs, and returns its next reply."""
    need, task = message[:2]
    answer: Any = ()
    try:
        if need == "wait":
            bridge.wait_for_task(task)
        elif need == "call":
            # Taken out, since a call's first message lasts as long as the call.
            answer = _prepared(message.pop(2)(*message.pop()) or (), [])
        else:
            _collect_garbage()
    except BaseException:
        bridge.abandon(task)
        raise
    reply = bridge.resume(task, *answer)
    if need == "call":
        collect_returned()
    return reply


def _collect_garbage() -> None:
    # The last traceback holds the frames of the failed cell, and all their tensors.
    for name in ("last_exc", "last_value", "last_traceback"):
        if hasattr(sys, name):
            setattr(sys, name, None)
    gc.collect()
    collect_returned()


bridge.introduce(Described=_Described, conclude=conclude, open_scopes=open_scopes, unadopted=_unadopted)
