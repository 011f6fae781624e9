"""The tensors among the leaves of a tree. `utils._pytree`, which says what a tree is, loads at the first call."""

from collections.abc import Callable, Iterable
from typing import Any

from . import utils
from ._tensor import Tensor


def map_tree(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    return utils._pytree.tree_map(function, tree, *others)


def tensors_of(tree: Any) -> list[Tensor]:
    return [leaf for leaf in utils._pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


def with_tensors(tree: Any, replacements: Iterable[Any]) -> Any:
    """`tree` with its tensors replaced, in the order of `tensors_of`."""
    remaining = iter(replacements)
    return utils._pytree.tree_map_only(Tensor, lambda _: next(remaining), tree)
