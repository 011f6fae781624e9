"""Augmentation policies, which pick from one list of changes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from . import functional as F
from ._base import Transform, below
from ._policies import AutoAugmentPolicy, Steps, sub_policies
from .functional import InterpolationMode
from .functional._inputs import Fill, Interpolation, Picture, interpolation_mode

# In the order in which they are drawn. Those from `shear_x` to `sharpness` go in either direction.
_CHANGES = (
    *("identity", "shear_x", "shear_y", "shift_x", "shift_y", "turn"),
    *(
        "brightness",
        "saturation",
        "contrast",
        "sharpness",
        "posterize",
        "solarize",
        "autocontrast",
        "equalize",
    ),
)
_SIGNED = _CHANGES[1:10]

Choices = Iterator[tuple[str, int, bool]]
"""Changes, each with its magnitude and with whether it goes in reverse."""


class _Strongest(NamedTuple):
    """What the highest magnitude does."""

    shear: float
    shift_x: float
    shift_y: float
    degrees: float
    enhancement: float
    dropped_bits: int


def _moderate(img: Picture) -> _Strongest:
    width, height = F.get_image_size(img)
    return _Strongest(0.3, 150 / 331 * width, 150 / 331 * height, 30, 0.9, 4)


class _Policy(Transform):
    def __init__(self, num_magnitude_bins: int, interpolation: Interpolation, fill: Fill) -> None:
        super().__init__()
        self.num_magnitude_bins, self.fill = num_magnitude_bins, fill
        self.interpolation = interpolation_mode(interpolation)

    @staticmethod
    def _reverses() -> bool:
        return below(2) == 1

    @staticmethod
    def _threshold(magnitude: int, bins: int) -> float:
        return torch.linspace(255.0, 0.0, bins)[magnitude].item()

    def _goes_in_reverse(self, change: str) -> bool:
        return change in _SIGNED and self._reverses()

    def _amount(self, change: str, magnitude: int, strongest: _Strongest, reverses: bool) -> float:
        bins = self.num_magnitude_bins
        if change == "posterize":
            return 8 - round(magnitude / ((bins - 1) / strongest.dropped_bits))
        if change == "solarize":
            return self._threshold(magnitude, bins)
        if change not in _SIGNED:
            return 0
        shear, shift_x, shift_y, degrees, enhancement, _ = strongest
        limit = (shear, shear, shift_x, shift_y, degrees, *[enhancement] * 4)[_SIGNED.index(change)]
        amount = torch.linspace(0.0, limit, bins)[magnitude].item()
        return -amount if reverses else amount

    def _changed(self, img: Picture, change: str, amount: float) -> Picture:
        edges: dict[str, Any] = {"interpolation": self.interpolation, "fill": self.fill}
        match change:
            case "shear_x" | "shear_y":
                lean = math.degrees(math.atan(amount))
                shear = (lean, 0) if change == "shear_x" else (0, lean)
                return F.affine(img, 0, (0, 0), 1, shear, center=(0, 0), **edges)
            case "shift_x" | "shift_y":
                return F.affine(
                    img, 0, (int(amount), 0) if change == "shift_x" else (0, int(amount)), 1, 0, **edges
                )
            case "turn":
                return F.rotate(img, amount, **edges)
            case "brightness" | "saturation" | "contrast" | "sharpness":
                return getattr(F, f"adjust_{change}")(img, 1 + amount)
            case "posterize" | "solarize":
                return getattr(F, change)(img, amount)
            case "autocontrast" | "equalize" | "invert":
                return getattr(F, change)(img)
        return img

    def _change(self, img: Picture, drawn: list[tuple[str, float]]) -> Picture:
        for change, amount in drawn:
            img = self._changed(img, change, amount)
        return img

    def extra_repr(self) -> str:
        return f"{self._describe(self._shown)}, interpolation={self.interpolation}, fill={self.fill}"


class TrivialAugmentWide(_Policy):
    """One random change at a random magnitude (Müller and Hutter, 2021)."""

    _shown = ("num_magnitude_bins",)

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(num_magnitude_bins, interpolation, fill)

    def _draw(self, img: Picture) -> list[tuple[str, float]]:
        change = _CHANGES[below(len(_CHANGES))]
        magnitude = (
            0 if change in ("identity", "autocontrast", "equalize") else below(self.num_magnitude_bins)
        )
        strongest = _Strongest(0.99, 32, 32, 135, 0.99, 6)
        return [(change, self._amount(change, magnitude, strongest, self._goes_in_reverse(change)))]


class RandAugment(_Policy):
    """`num_ops` random changes at a fixed magnitude (Cubuk and others, 2019)."""

    _shown = ("num_ops", "magnitude", "num_magnitude_bins")

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(num_magnitude_bins, interpolation, fill)
        self.num_ops, self.magnitude = num_ops, magnitude

    def _draw(self, img: Picture) -> list[tuple[str, float]]:
        # Lazily, since each change's direction is drawn before the next change.
        changes = (_CHANGES[below(len(_CHANGES))] for _ in range(self.num_ops))
        return [
            (change, self._amount(change, self.magnitude, _moderate(img), self._goes_in_reverse(change)))
            for change in changes
        ]


class AutoAugment(_Policy):
    """A random pair of changes, of those that a search found best for a data set (Cubuk and others, 2018)."""

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(10, interpolation, fill)
        self.policy, self._sub_policies = policy, sub_policies(policy)

    def _chosen(self, steps: Steps) -> Choices:
        rolls, signs = torch.rand(len(steps)).tolist(), torch.randint(2, (len(steps),)).tolist()
        for (change, probability, magnitude), roll, sign in zip(steps, rolls, signs, strict=True):
            if roll <= probability:
                yield change, magnitude, sign == 0

    def _draw(self, img: Picture) -> list[tuple[str, float]]:
        chosen = self._chosen(self._sub_policies[below(len(self._sub_policies))])
        return [
            (change, self._amount(change, magnitude, _moderate(img), reverses))
            for change, magnitude, reverses in chosen
        ]

    def extra_repr(self) -> str:
        return f"policy={self.policy}, fill={self.fill}"
