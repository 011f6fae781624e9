"""Tensors nested in tuples, lists and dictionaries."""

from collections.abc import Callable, Iterable
from typing import Any

from ._tensor import Tensor


def map_tree(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """`tree` with `function` applied to each leaf, and to the leaves at the same place in `others`."""
    if isinstance(tree, dict):
        return {
            key: map_tree(function, item, *(other[key] for other in others)) for key, item in tree.items()
        }
    if isinstance(tree, (tuple, list)):
        items = [map_tree(function, *group) for group in zip(tree, *others, strict=True)]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return function(tree, *others)


def tensors_of(tree: Any) -> list[Tensor]:
    leaves: list[Any] = []
    map_tree(leaves.append, tree)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


def with_tensors(tree: Any, replacements: Iterable[Any]) -> Any:
    """`tree` with its tensors replaced, in the order of `tensors_of`."""
    remaining = iter(replacements)
    return map_tree(lambda leaf: next(remaining) if isinstance(leaf, Tensor) else leaf, tree)
