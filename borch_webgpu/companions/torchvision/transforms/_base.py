"""What all transforms share."""

import enum
import numbers
from collections.abc import Sequence
from typing import Any

from torch import nn
from torch._core.forwarding import runtime

from .functional._inputs import Picture


class Transform(nn.Module):
    """Drawing is apart from applying, so that v2 can give several images the same draw."""

    _shown: tuple[str, ...] = ()
    """The attributes in the repr."""

    _suits_batches = False
    """Whether it draws nothing, and does to a batch of tensors just what it does to each."""

    def _draw(self, img: Picture) -> Any:
        return None

    def _change(self, img: Picture, drawn: Any) -> Picture:
        raise NotImplementedError

    def forward(self, img: Picture) -> Picture:
        return self._change(img, self._draw(img))

    def _describe(self, names: Sequence[str]) -> str:
        values = {name: getattr(self, name) for name in names}
        return ", ".join(f"{name}={v.value if isinstance(v, enum.Enum) else v}" for name, v in values.items())

    def extra_repr(self) -> str:
        return self._describe(self._shown)


class Sometimes(Transform):
    """A change that is made with probability `p`."""

    _shown: tuple[str, ...] = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError("`p` should be a floating point value in the interval [0.0, 1.0].")
        self.p = p

    def _draw(self, img: Picture) -> bool:
        return chance(self.p)

    def _change(self, img: Picture, drawn: bool) -> Picture:
        return self._changed(img) if drawn else img

    def _changed(self, img: Picture) -> Picture:
        raise NotImplementedError


def is_unhooked(transform: object) -> bool:
    own = vars(transform)
    return not (own.get("forward") or own.get("_forward_hooks") or own.get("_forward_pre_hooks"))


def suits_batches(transform: object) -> bool:
    """Whether `transform` is ours, with no subclass or hook that would expect one image at a time."""
    is_ours = type(transform).__module__.startswith("torchvision.")
    return is_ours and getattr(transform, "_suits_batches", False) and is_unhooked(transform)


def chance(p: float) -> bool:
    return runtime.draw_uniform(0.0, 1.0) < p


def uniform(low: float, high: float) -> float:
    return runtime.draw_uniform(float(low), float(high))


def below(limit: int) -> int:
    return runtime.draw_below(limit)


def angle_range(degrees: Any, name: str, lengths: Sequence[int] = (2,)) -> list[float]:
    if isinstance(degrees, numbers.Real):
        if degrees < 0:
            raise ValueError(f"If {name} is a single number, it must be positive.")
        return [float(-degrees), float(degrees)]
    if len(degrees) not in lengths:
        raise ValueError(f"{name} should be a sequence of length {' or '.join(map(str, lengths))}.")
    return [float(bound) for bound in degrees]
