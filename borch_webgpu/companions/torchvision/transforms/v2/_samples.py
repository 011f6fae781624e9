"""What v2 adds to a transform: it finds the images in a sample of any structure, and changes them alike."""

from collections.abc import Callable
from typing import Any

import torch

from ... import _pil, tv_tensors
from .. import _base
from ..functional._conversion import is_array


def map_leaves(function: Callable[[Any], Any], sample: Any) -> Any:
    if isinstance(sample, dict):
        return type(sample)({key: map_leaves(function, value) for key, value in sample.items()})
    if not isinstance(sample, (tuple, list)):
        return function(sample)
    items = [map_leaves(function, item) for item in sample]
    return type(sample)(*items) if hasattr(sample, "_fields") else type(sample)(items)


def as_sample(inputs: tuple[Any, ...]) -> Any:
    return inputs[0] if len(inputs) == 1 else inputs


class OverSamples(_base.Transform):
    """A plain tensor counts as an image only if it is the first, in a sample that has no other image."""

    _takes_pil = _takes_tensors = True
    _takes_arrays = False

    def _takes(self, value: object) -> bool:
        if isinstance(value, torch.Tensor):
            return self._takes_tensors
        return self._takes_pil if _pil.is_image(value) else self._takes_arrays

    def forward(self, *inputs: Any) -> Any:
        sample = as_sample(inputs)
        leaves: list[Any] = []
        map_leaves(leaves.append, sample)
        images = [leaf for leaf in leaves if isinstance(leaf, tv_tensors.Image) or _pil.is_image(leaf)]
        images = images or [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)][:1]
        images = [image for image in (*images, *filter(is_array, leaves)) if self._takes(image)]
        if not images:
            return sample
        drawn = self._draw(images[0])

        def change(leaf: Any) -> Any:
            if not any(leaf is image for image in images):
                return leaf
            result = self._change(leaf, drawn)
            lost_its_mark = isinstance(leaf, tv_tensors.Image) and type(result) is torch.Tensor
            return result.as_subclass(tv_tensors.Image) if lost_its_mark else result

        return map_leaves(change, sample)
