"""Which axes of the inputs are dynamic, and the sizes at which each is probed."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch._trees import tensors_of
from torch.export import Dim


@dataclass(frozen=True)
class Axis:
    name: str
    example: int
    least: int = 1
    most: int | None = None
    must_vary: bool = True

    def allows(self, size: int) -> bool:
        return self.least <= size and (self.most is None or size <= self.most)


Shape = list[int | Axis]
Probe = frozenset[tuple[Axis, int]]
"""The axes that are not at the example's size, each with its size."""

EXAMPLE: Probe = frozenset()


def size_at(probe: Probe, size: int | Axis) -> int:
    return dict(probe).get(size, size.example) if isinstance(size, Axis) else size


def describe(probe: Probe) -> str:
    return " and ".join(sorted(f"{axis.name} is {size}" for axis, size in probe))


def axes_of(shapes: list[Shape]) -> list[Axis]:
    return list(dict.fromkeys(size for shape in shapes for size in shape if isinstance(size, Axis)))


def labelled(name: str, given: Any, rank: int) -> dict[int, Any]:
    """One entry of `dynamic_axes`, by dimensions that are not negative."""
    if not isinstance(given, (Mapping, list, tuple)):
        raise TypeError(f"The dynamic axes of '{name}' must be a dict or a list, not {given!r}")
    for dim in given:
        if not isinstance(dim, int) or not -rank <= dim < rank:
            raise ValueError(f"'{name}' has {rank} dimensions, so {dim!r} cannot be one of its dynamic axes")
    if isinstance(given, Mapping):
        return {dim % rank: label for dim, label in given.items()}
    return {dim % rank: f"{name}_dynamic_axes_{place}" for place, dim in enumerate(given, 1)}


def by_tensor(given: Any, example: Any) -> Iterator[dict[int, Any]]:
    """`dynamic_shapes` has the nesting of the arguments. This gives its entry for each tensor, as a dict."""
    if given is None:
        yield from ({} for _ in tensors_of(example))
    elif isinstance(example, torch.Tensor) and isinstance(given, (Mapping, list, tuple)):
        yield dict(given if isinstance(given, Mapping) else enumerate(given))
    elif isinstance(example, Mapping) and isinstance(given, Mapping) and given.keys() <= example.keys():
        for key, part in example.items():
            yield from by_tensor(given.get(key), part)
    elif isinstance(example, (Mapping, list, tuple)) and isinstance(given, (list, tuple)):
        parts = list(example.values() if isinstance(example, Mapping) else example)
        if len(given) != len(parts):
            raise ValueError(f"dynamic_shapes has {len(given)} entries for {len(parts)} arguments")
        for pair in zip(given, parts, strict=True):
            yield from by_tensor(*pair)
    else:
        known = f" The arguments are {list(example)}." if isinstance(example, Mapping) else ""
        raise ValueError(f"{given!r} in dynamic_shapes does not match the arguments.{known}")


def _axis(label: Any, default_name: str, size: int) -> int | Axis:
    if label is None or label is Dim.STATIC or isinstance(label, int):
        return size
    if isinstance(label, str):
        axis = Axis(label, size)
    elif label is Dim.AUTO or label is Dim.DYNAMIC:
        axis = Axis(default_name, size, must_vary=label is Dim.DYNAMIC)
    elif isinstance(label, Dim):
        axis = Axis(label.__name__, size, max(label.min, 1), label.max)
    else:
        raise TypeError(f"A dynamic axis is named by a string or a torch.export.Dim, not {label!r}")
    if not axis.allows(size):
        raise ValueError(f"The example's size of {size} is outside the range of the axis '{axis.name}'")
    return axis


def input_shapes(tensors: dict[str, torch.Tensor], labels: list[Any]) -> list[Shape]:
    shapes: list[Shape] = []
    for (name, tensor), given in zip(tensors.items(), labels, strict=True):
        wanted = labelled(name, given, tensor.ndim)
        shapes.append([_axis(wanted.get(dim), f"{name}_{dim}", n) for dim, n in enumerate(tensor.shape)])
    for one, other in itertools.combinations(axes_of(shapes), 2):
        if one.name == other.name:
            raise ValueError(
                f"Two dynamic axes are named '{one.name}', but in the example their sizes are "
                f"{one.example} and {other.example}. Give each a name of its own."
            )
    return shapes


def probes_for(shapes: list[Shape]) -> list[Probe]:
    """Each axis moves alone, and with those that the model may need it to equal.

    The sizes are far enough apart to show a size that a stride or a slice keeps still near the example. There are
    multiples for a model that halves its input and doubles it again.
    """
    groups: dict[Any, list[Axis]] = {}
    for shape in shapes:
        for dim, axis in enumerate(shape):
            if isinstance(axis, Axis):
                for key in (axis, (dim, axis.example), axis.example):
                    groups.setdefault(key, []).append(axis)
    probes = [EXAMPLE]
    for group in groups.values():
        n = group[0].example
        for size in (n + 1, 1, 2, n // 2, 2 * n, 7 * n, 32 * n, 1024 * n, group[0].least, group[0].most):
            if size and size != n and all(axis.allows(size) for axis in group):
                probes.append(frozenset((axis, size) for axis in group))
    # For a condition on two axes, such as `batch == 1 and length > 8`.
    axes = axes_of(shapes)
    for at_one, factor in itertools.product([[], axes, *groups.values()], (2, 32)):
        sizes = {axis: 1 if axis in at_one else factor * axis.example for axis in axes}
        probes.append(
            frozenset((axis, n) for axis, n in sizes.items() if n != axis.example and axis.allows(n))
        )
    return list(dict.fromkeys(probes))
