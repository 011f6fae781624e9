"""Transforms that are made of others. Unlike the first version's, they are modules and draw with `torch`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from .._base import chance
from .._containers import Stages
from ._samples import as_sample, map_leaves


class _Container(nn.Module):
    def __init__(self, transforms: Stages) -> None:
        super().__init__()
        if not isinstance(transforms, (Sequence, nn.ModuleList)):
            raise TypeError("Argument transforms should be a sequence of callables")
        self.transforms = transforms

    def _stages(self) -> Stages:
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Any:
        for stage in self._stages():
            inputs = stage(*inputs) if len(inputs) > 1 else (stage(*inputs),)
        return as_sample(inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {stage}" for stage in self.transforms)


class Compose(_Container):
    """Applies the transforms one after another."""

    def _stages(self) -> Stages:
        return self.transforms


class RandomApply(_Container):
    """Applies all of the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Stages, p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = p

    def _stages(self) -> Stages:
        return self.transforms if chance(self.p) else []


class RandomChoice(_Container):
    """Applies one of the transforms, chosen with the weights `p`."""

    def __init__(self, transforms: Stages, p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        weights = [1] * len(transforms) if p is None else p
        if len(weights) != len(transforms):
            raise ValueError(
                f"Length of p doesn't match the number of transforms: {len(weights)} != {len(transforms)}"
            )
        self.p = [weight / sum(weights) for weight in weights]

    def _stages(self) -> Stages:
        return [self.transforms[int(torch.multinomial(torch.tensor(self.p), 1))]]


class RandomOrder(_Container):
    """Applies the transforms in a random order."""

    def _stages(self) -> Stages:
        return [self.transforms[place] for place in torch.randperm(len(self.transforms)).tolist()]


class Lambda(nn.Module):
    """Applies a function to each part of the sample that is of one of the `types`, or else to every part."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def forward(self, *inputs: Any) -> Any:
        return map_leaves(
            lambda leaf: self.lambd(leaf) if isinstance(leaf, self.types) else leaf, as_sample(inputs)
        )

    def extra_repr(self) -> str:
        return (
            f"{getattr(self.lambd, '__name__', self.lambd)}, types={[kind.__name__ for kind in self.types]}"
        )
