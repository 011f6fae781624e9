"""Lets Tab see through tensors and modules, which IPython's guarded evaluation refuses to look into.

None of the user's code runs, and no op: every tensor has the same members, so an empty one stands for any
that would have to be computed.
"""

import ast
import functools
import inspect
import warnings
from collections import UserDict, defaultdict
from typing import Any

import torch
from torch import nn
from torch._C import DisableTorchFunction

_TENSOR_PROPERTIES = {"grad", "data", "T", "mT", "H", "mH", "real", "imag"}
_UNKNOWN = object()


def _any_tensor() -> torch.Tensor:
    with DisableTorchFunction():
        return torch.empty(0)


def _is_torchs(function: object) -> bool:
    return (getattr(function, "__module__", None) or "").partition(".")[0] == "torch"


def _tensor_attribute(tensor: torch.Tensor, name: str) -> Any:
    if name in _TENSOR_PROPERTIES:
        return _any_tensor()
    own = inspect.getattr_static(tensor, name, None)
    if own is not inspect.getattr_static(torch.Tensor, name, None):
        return _plain_attribute(tensor, name)
    with DisableTorchFunction(), warnings.catch_warnings(action="ignore"):
        return getattr(torch.Tensor, name).__get__(tensor) if own is None else getattr(tensor, name)


def _module_attribute(module: nn.Module, name: str) -> Any:
    if inspect.getattr_static(module, name, _UNKNOWN) is not _UNKNOWN:
        # Reading a parametrized weight runs its parametrization, which may update buffers.
        is_parametrized = name in vars(module).get("_modules", {}).get("parametrizations", ())
        return _any_tensor() if is_parametrized else _plain_attribute(module, name)
    compiled = vars(module).get("_modules", {}).get("_orig_mod")
    if compiled is not None and name != "_orig_mod":
        return _module_attribute(compiled, name)
    return nn.Module.__getattr__(module, name)


def _plain_attribute(owner: object, name: str) -> Any:
    """A value or a method, but nothing that a property would compute."""
    found = inspect.getattr_static(owner, name)
    if inspect.isfunction(found) or not hasattr(type(found), "__get__"):
        return object.__getattribute__(owner, name)
    return _UNKNOWN


def _attribute(owner: object, name: str) -> Any:
    if issubclass(type(owner), torch.Tensor):
        return _tensor_attribute(owner, name)  # type: ignore[arg-type]
    if issubclass(type(owner), nn.Module):
        return _module_attribute(owner, name)  # type: ignore[arg-type]
    if issubclass(type(owner), tuple) and type(owner).__module__ == "torch.return_types":
        return getattr(owner, name)
    if isinstance(inspect.getattr_static(owner, name, None), functools.cached_property):
        raise AttributeError(f"{name} has not been computed")
    return _UNKNOWN


def _item(owner: Any, key: object) -> Any:
    kind = type(owner)
    if issubclass(kind, defaultdict) and key not in owner:
        raise KeyError(key)
    # A tokenizer's batch is a UserDict with a lookup of its own.
    if issubclass(kind, UserDict) and isinstance(key, str):
        return owner.data[key]
    if kind is torch.Size and isinstance(key, (int, slice)):
        return owner[key]
    is_container = issubclass(kind, nn.Module) and _is_torchs(getattr(kind, "__getitem__", None))
    # A slice is made by the container's class, which may be the user's.
    if is_container and (isinstance(key, (int, str)) or (isinstance(key, slice) and _is_torchs(kind))):
        return owner[key]
    return _UNKNOWN


def adapt(guarded_eval: Any) -> None:
    stock = guarded_eval.eval_node

    def eval_node(node: ast.AST | None, context: Any) -> Any:
        is_guarded = context.evaluation == "limited" and context.class_transients is None
        if not (is_guarded and isinstance(node, (ast.Attribute, ast.Subscript))):
            return stock(node, context)
        owner = eval_node(node.value, context)
        if isinstance(node, ast.Attribute):
            found = _attribute(owner, node.attr)
            evaluated: ast.AST = ast.Attribute(ast.Constant(owner), node.attr)
        elif issubclass(type(owner), torch.Tensor):
            return _any_tensor()
        else:
            key = eval_node(node.slice, context)
            found, evaluated = _item(owner, key), ast.Subscript(ast.Constant(owner), ast.Constant(key))
        return stock(evaluated, context) if found is _UNKNOWN else found

    guarded_eval.eval_node = eval_node
