"""Runs a transform on the bytes of images, a whole batch at once, with no PIL image in between.

The values are exactly those that the transform gives for each image as a PIL image.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch._bytes import from_bytes
from torch._core.forwarding import runtime
from torch.utils.data import default_collate

from .. import _pil, transforms, tv_tensors
from ..transforms import functional as F
from ..transforms import v2
from ..transforms._base import is_unhooked, suits_batches
from ..transforms._containers import through
from ..transforms.functional._conversion import images_of, scaled
from ..transforms.functional._geometry import resized_shape
from ..transforms.functional._inputs import interpolation_mode

_Twin = Callable[[Any, torch.Tensor], torch.Tensor]
"""Does to bytes of shape (..., channels, height, width) what a transform does to a PIL image."""


def _with_pillow(stage: Any, pixels: torch.Tensor) -> torch.Tensor:
    images = [F.pil_to_tensor(stage(image)) for image in images_of(pixels)]
    return images[0] if pixels.ndim == 3 else torch.stack(images)


def _resized(stage: transforms.Resize, pixels: torch.Tensor) -> torch.Tensor:
    channels, height, width = pixels.shape[-3:]
    rows, columns = resized_shape(height, width, stage.size, stage.max_size)
    if (rows, columns) == (height, width):
        return pixels
    filter = interpolation_mode(stage.interpolation).value
    # Each pass rounds, so their order shows. Where the rows shrink most, it depends on Pillow's version.
    order_is_known = height - rows <= max(width - columns, 0)
    if not (order_is_known and channels in (1, 3) and filter in ("nearest", "bilinear", "bicubic")):
        return _with_pillow(stage, pixels)
    return runtime.resample_pixels(pixels, rows, columns, filter, "pillow")


def _padded(stage: transforms.Pad, pixels: torch.Tensor) -> torch.Tensor:
    return stage.forward(pixels) if stage.fill in range(256) else _with_pillow(stage, pixels)


def _grey(stage: transforms.Grayscale, pixels: torch.Tensor) -> torch.Tensor:
    if pixels.shape[-3] not in (1, 3):
        return _with_pillow(stage, pixels)
    if pixels.shape[-3] == 3:
        red, green, blue = pixels.int().split(1, -3)
        pixels = ((red * 19595 + green * 38470 + blue * 7471 + 32768) // 65536).byte()
    return stage.forward(pixels)


def _in_both_versions(**twins: _Twin) -> dict[type, _Twin]:
    return {getattr(version, name): twin for name, twin in twins.items() for version in (transforms, v2)}


_TO_IMAGE = _in_both_versions(
    Resize=_resized, Pad=_padded, Grayscale=_grey, CenterCrop=lambda stage, pixels: stage.forward(pixels)
)
_TO_TENSOR = _in_both_versions(
    ToTensor=lambda _, pixels: scaled(pixels),
    PILToTensor=lambda _, pixels: pixels.clone(),
) | {v2.ToImage: lambda _, pixels: pixels.clone().as_subclass(tv_tensors.Image)}
_TWINS = _TO_IMAGE | _TO_TENSOR


def _stages_of(transform: Any) -> Iterator[Any]:
    if type(transform) in (transforms.Compose, v2.Compose) and is_unhooked(transform):
        for stage in transform.transforms:
            yield from _stages_of(stage)
    elif transform is not None:
        yield transform


def _stacked(images: list[Any]) -> torch.Tensor | None:
    kinds = {(image.mode, image.size) if _pil.is_image(image) else ("", (0, 0)) for image in images}
    mode, (width, height) = kinds.pop()
    if kinds or mode not in ("L", "RGB"):
        return None
    data = b"".join(image.tobytes() for image in images)
    return from_bytes(data, torch.uint8, (len(images), height, width, len(mode))).permute(0, 3, 1, 2)


class Shortcut(NamedTuple):
    """The stages of a transform, in three runs."""

    on_images: list[Any]
    """These need real PIL images."""
    twinned: list[Any]
    """These have twins, and the last of them makes a tensor. There are none if no stage is known to make one."""
    on_tensors: list[Any]

    @property
    def skips_pil(self) -> bool:
        return bool(self.twinned) and not self.on_images

    @property
    def suits_batches(self) -> bool:
        return bool(self.twinned) and all(map(suits_batches, self.on_tensors))

    def from_pixels(self, pixels: torch.Tensor) -> Any:
        """All but the first run, on one image or on a batch."""
        for stage in self.twinned:
            pixels = _TWINS[type(stage)](stage, pixels)
        return through(self.on_tensors, pixels)

    def _one_by_one(self, pixels: torch.Tensor) -> list[Any]:
        if self.skips_pil:
            return [self.from_pixels(one) for one in pixels.unbind()]
        stages = self.on_images + self.twinned + self.on_tensors
        return [through(stages, image) for image in images_of(pixels)]

    def _at_once(self, pixels: torch.Tensor) -> torch.Tensor:
        try:
            batch = self.from_pixels(pixels)
        except (RuntimeError, TypeError, ValueError):
            # One sample at a time, the error comes again with the shapes that the user expects.
            batch = torch.stack([self.from_pixels(one) for one in pixels])
        return batch.as_subclass(torch.Tensor).contiguous()

    def batch(self, pixels: torch.Tensor) -> Any:
        """The whole transform on each image of a batch, collated."""
        if not self.suits_batches:
            # Each sample is finished before the next, to keep the order of random draws.
            return default_collate(self._one_by_one(pixels))
        if self.skips_pil:
            return self._at_once(pixels)
        samples = [through(self.on_images, image) for image in images_of(pixels)]
        if (stacked := _stacked(samples)) is not None:
            return self._at_once(stacked)
        return default_collate([through(self.twinned + self.on_tensors, sample) for sample in samples])


def shortcut_for(transform: Any) -> Shortcut:
    stages, start = list(_stages_of(transform)), 0
    for end, stage in enumerate(stages, 1):
        if type(stage) not in _TWINS or not is_unhooked(stage):
            start = end
        elif type(stage) in _TO_TENSOR:
            return Shortcut(stages[:start], stages[start:end], stages[end:])
    return Shortcut(stages, [], [])
