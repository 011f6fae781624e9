"""Transforms that are made of others."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from torch import nn

from ._base import chance

Stages = Sequence[Callable[..., Any]]


def _listing(container: Any, *first_lines: str) -> str:
    lines = "".join(f"\n    {line}" for line in (*first_lines, *container.transforms))
    return f"{type(container).__name__}({lines}\n)"


def through(stages: Stages, img: Any) -> Any:
    for stage in stages:
        img = stage(img)
    return img


class Compose:
    """Applies the transforms one after another."""

    def __init__(self, transforms: Stages) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        return through(self.transforms, img)

    def __repr__(self) -> str:
        return _listing(self)


class Lambda:
    """Applies a function."""

    def __init__(self, lambd: Callable[[Any], Any]) -> None:
        if not callable(lambd):
            raise TypeError(f"Argument lambd should be callable, got {type(lambd).__name__!r}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class RandomApply(nn.Module):
    """Applies all of the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Stages, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return through(self.transforms, img) if chance(self.p) else img

    def __repr__(self) -> str:
        return _listing(self, f"p={self.p}")


class RandomChoice:
    """Applies one of the transforms, chosen by Python's `random` with the weights `p`."""

    def __init__(self, transforms: Stages, p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        return random.choices(self.transforms, weights=self.p)[0](*args)

    def __repr__(self) -> str:
        return f"{_listing(self)}(p={self.p})"


class RandomOrder:
    """Applies the transforms in an order shuffled by Python's `random`."""

    def __init__(self, transforms: Stages) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        stages = list(self.transforms)
        random.shuffle(stages)
        return through(stages, img)

    def __repr__(self) -> str:
        return _listing(self)
