"""One call to the runtime: writing its arguments, driving it if it pauses, and reading its reply.

The formats are described in `borch_ts/bridge/`.
"""

import gc
import sys
import warnings
from collections import deque
from collections.abc import Iterable
from typing import Any

from . import bridge
from .errors import error_named
from .handles import Handle, Lent, Memory, collect_returned, lent_objects, parse
from .overriding import ask, overriders_among, plain_classes
from .results import result_type
from .types import DTYPES, PYTHON_DTYPES, Named, Size, device

tensor_class: Any = Handle
"""`Tensor`, which sets this once it is defined in terms of this module."""

open_scopes: list[Any] = []
_complex_arguments: deque[Any] = deque(maxlen=8)
_PACKAGE = __file__.removesuffix("_core/calls.py")
_new = object.__new__
# Each argument of a JavaScript call takes room on the browser's stack.
_MOST_ARGUMENTS = 1000


def wrap(handle: int) -> Any:
    tensor = _new(tensor_class)
    tensor._handle = handle
    if open_scopes:
        open_scopes[-1].adopt(tensor)
    return tensor


def encode(items: Iterable[Any], values: list[Any]) -> str:
    """Appends the primitives for `items` to `values`, and returns their tags."""
    tags = ""
    for item in items:
        kind = type(item)
        if kind in plain_classes:
            tags += "h"
            values.append(item._handle)
        elif kind is int or kind is bool or kind is str:
            tags += "v"
            values.append(item)
        elif item is None:
            tags += "n"
        elif kind is float:
            tags += "f"
            values.append(item)
        elif kind is tuple:
            tags += "(" + encode(item, values) + "]"
        elif kind is list:
            tags += "[" + encode(item, values) + "]"
        elif kind is slice:
            tags += ":" + encode((item.start, item.stop, item.step), values)
        else:
            tags += _encode_rare(item, values)
    return tags


def _encode_rare(item: Any, values: list[Any]) -> str:
    """A "!" marks what may have a `__torch_function__`, and is not for the runtime."""
    if isinstance(item, Handle):
        values.append(item._handle)
        return "!h"
    if isinstance(item, (tuple, list, range)):
        values.append(type_name(item))
        return "<" + encode(item, values) + "]"
    if item is Ellipsis:
        return "."
    if isinstance(item, Lent):
        values.append(item.id)
        return "l"
    if isinstance(item, Memory):
        values += (item.address, item.length)
        return "m"
    plain = _as_plain(item)
    if plain is not item:
        return encode((plain,), values)
    values.append(type_name(item))
    return "!?"


def type_name(value: object) -> str:
    kind = type(value)
    return (
        kind.__name__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__name__}"
    )


def _as_plain(item: Any) -> Any:
    if isinstance(item, Named):
        return item._name
    if isinstance(item, device):
        return str(item)
    if isinstance(item, type):
        return PYTHON_DTYPES.get(item, item)
    if isinstance(item, complex):
        # Nothing else holds this tensor until the call is made.
        _complex_arguments.append(tensor_class._of_complex(item))
        return _complex_arguments[-1]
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
    values: list[Any] = []
    tags = encode(args, values)
    if keywords:
        for keyword, value in keywords.items():
            values.append(keyword)
            tags += "k" + encode((value,), values)
    if "!" in tags:
        if function and (overriders := overriders_among((*args, *(keywords or {}).values()))):
            return ask(overriders, function, args, keywords)
        tags = tags.replace("!", "")
        if _holds_sparse(args):
            raise NotImplementedError("This is not available for sparse tensors. Call `to_dense()` first.")
    is_long = len(values) > _MOST_ARGUMENTS
    reply = bridge.call_with_list(op, tags, values) if is_long else bridge.call(op, tags, *values)
    if type(reply) is int and reply > 0:
        return wrap(reply)
    return conclude(reply, (*args, *keywords.values()) if keywords else args)


def _holds_sparse(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_holds_sparse, value))
    return isinstance(value, tensor_class) and value.is_sparse


def _held(handle: int, args: Iterable[Any]) -> Any:
    for arg in args:
        if isinstance(arg, Handle) and arg._handle == handle:
            # The op may have changed the tensor's geometry.
            arg._shape = arg._dtype = None  # type: ignore[attr-defined]
            return arg
        if isinstance(arg, (tuple, list)) and (found := _held(handle, arg)) is not None:
            return found
    return None


def _revive(value: Any, args: tuple[Any, ...]) -> Any:
    if type(value) is list:
        return tuple([_revive(item, args) for item in value])
    if type(value) is not dict:
        return value
    if "$lent" in value:
        return lent_objects[value["$lent"]]
    handle = value.get("$tensor") or value.get("$object")
    if handle is None:
        return {key: _revive(item, args) for key, item in value.items()}
    if handle < 0:
        return _held(-handle, args)
    if "$tensor" in value:
        return wrap(handle)
    holder = Handle()
    holder._handle = handle
    return holder


def conclude(reply: Any, args: tuple[Any, ...]) -> Any:
    """The value of a call whose first reply was `reply`."""
    while type(reply) is str:
        if reply[0] == "i":
            return int(reply[1:])
        if reply[0] == "s":
            return Size(map(int, reply[1:].split(","))) if len(reply) > 1 else Size()
        message = parse(reply, 0)[0]
        if message[0] == "value":
            _, value, returns, op = message
            if returns == "dtype":
                return DTYPES[value]
            value = _revive(value, args)
            return result_type(op, returns)(value) if returns[0] == "(" else value
        if message[0] == "error":
            raise error_named(message[1])(message[2])
        reply = _warn(*message[1:]) if message[0] == "warn" else _serve(*message)
    if type(reply) is not int:
        return reply if type(reply) is bool else None
    return wrap(reply) if reply > 0 else _held(-reply, args)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns, naming the line of the user's code that led here."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))  # type: ignore[call-overload]  # noqa: B028


def _warn(messages: list[str], reply: Any) -> Any:
    try:
        for message in messages:
            warn(message)
    except BaseException:
        bridge.discard(reply)
        raise
    return reply


def _serve(need: str, task: int, callback: Any = None, tensors: Any = None) -> Any:
    """Does what a paused task needs, and returns its next reply."""
    answer = ()
    try:
        if need == "wait":
            bridge.wait_for_task(task)
        elif need == "call":
            answer = _revive(callback, ())(*_revive(tensors, ())) or ()
        else:
            _collect_garbage()
        values: list[Any] = []
        tags = encode(answer, values).replace("!", "")
    except BaseException:
        bridge.abandon(task)
        raise
    reply = bridge.resume(task, tags, *values)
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
