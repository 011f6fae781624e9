"""Tensors in nested containers: those of `utils._pytree`, which loads at the first call, and subclasses of them."""

from collections.abc import Callable, Iterable
from typing import Any

from . import utils
from ._core.types import Size
from ._tensor import Tensor


def _leaves(tree: Any) -> Iterable[Any]:
    for leaf in utils._pytree.tree_leaves(tree):
        if isinstance(leaf, (dict, list, tuple)):
            yield from _leaves(list(leaf.values() if isinstance(leaf, dict) else leaf))
        else:
            yield leaf


def map_tree(function: Callable[[Any], Any], tree: Any) -> Any:
    def mapped(leaf: Any) -> Any:
        if isinstance(leaf, dict):
            return map_tree(function, dict(leaf))
        if isinstance(leaf, (list, tuple)):
            return type(leaf)(map_tree(function, list(leaf)))
        return function(leaf)

    # A `Size` would come back as a plain tuple.
    return utils._pytree.tree_map(mapped, tree, is_leaf=lambda node: type(node) is Size)


def tensors_of(tree: Any) -> list[Tensor]:
    return [leaf for leaf in _leaves(tree) if isinstance(leaf, Tensor)]


def with_tensors(tree: Any, replacements: Iterable[Any]) -> Any:
    """`tree` with its tensors replaced, in the order of `tensors_of`."""
    remaining = iter(replacements)
    return map_tree(lambda leaf: next(remaining) if isinstance(leaf, Tensor) else leaf, tree)
