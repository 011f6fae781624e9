"""Pretrained weights: their names, the preprocessing that goes with them, and those that a site can have."""

import enum
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import nn

from .. import _extras
from ..transforms import InterpolationMode
from ..transforms import functional as F
from ..transforms._base import Transform

IMAGENET_CLASSES = 1000
# The two classes whose first names are taken by others.
_RENAMED_CLASSES = {134: "crane bird", 639: "maillot tank suit"}


class ImageClassification(Transform):
    """Resizes, crops and normalises an image as ImageNet models expect."""

    _suits_batches = True

    def __init__(self, resize_size: int, crop_size: int, interpolation: str, antialias: bool | None) -> None:
        super().__init__()
        self.crop_size, self.resize_size = [crop_size], [resize_size]
        self.mean, self.std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
        self.interpolation, self.antialias = InterpolationMode(interpolation), antialias

    def _change(self, img: Any, drawn: None) -> torch.Tensor:
        img = F.center_crop(
            F.resize(img, self.resize_size, self.interpolation, None, self.antialias), self.crop_size
        )
        pixels = img if isinstance(img, torch.Tensor) else F.pil_to_tensor(img)
        return F.normalize(F.convert_image_dtype(pixels), self.mean, self.std)

    def __repr__(self) -> str:
        names = ("crop_size", "resize_size", "mean", "std", "interpolation")
        lines = "".join(f"\n    {name}={getattr(self, name)}" for name in names)
        return f"{type(self).__name__}({lines}\n)"


@dataclass(frozen=True, eq=False)
class Weights:
    resize_size: int = 256
    crop_size: int = 224
    interpolation: str = "bilinear"
    extra: str | None = None
    """The `--with` name under which a site can have these weights."""
    origin: str = ""


class _Meta(dict[str, Any]):
    def __missing__(self, key: str) -> list[str]:
        if key != "categories":
            raise KeyError(f"{key!r}: here, `meta` has only 'categories'")
        file = _extras.read("resnet18", "imagenet-labels.json", "ImageNet's class names")
        labels = json.loads(file)["id2label"]
        names = [
            _RENAMED_CLASSES.get(index, labels[str(index)].split(",")[0]) for index in range(len(labels))
        ]
        return self.setdefault(key, names)


_META = _Meta()


class WeightsEnum(enum.Enum):
    """The pretrained weights of one model. `DEFAULT` is the best of them."""

    @classmethod
    def verify(cls, obj: Any) -> Any:
        if isinstance(obj, str):
            return cls[obj.removeprefix(f"{cls.__name__}.")]
        if obj is not None and not isinstance(obj, cls):
            raise TypeError(
                f"Invalid Weight class provided; expected {cls.__name__} but received {type(obj).__name__}."
            )
        return obj

    @property
    def meta(self) -> dict[str, Any]:
        return _META

    @property
    def transforms(self) -> Callable[..., nn.Module]:
        def preprocessing(*, antialias: bool | None = True) -> nn.Module:
            weights = self.value
            return ImageClassification(
                weights.resize_size, weights.crop_size, weights.interpolation, antialias
            )

        return preprocessing

    def get_state_dict(self, progress: bool = True, check_hash: bool = False) -> dict[str, torch.Tensor]:
        """The site's build has checked the hash, and fetching always shows progress."""
        extra, origin = self.value.extra, self.value.origin
        if extra is None:
            raise RuntimeError(
                f"{self!r} cannot be downloaded from a browser tab. Use resnet18, whose weights a site can have. "
                "Or upload torchvision's checkpoint, make the model with weights=None, and call "
                "model.load_state_dict(torch.load(path))."
            )
        state = safetensors.torch.load(_extras.read(extra, "model.safetensors", f"the weights of {extra}"))
        print(f"Using the ImageNet weights {origin}, which differ from torchvision's own.", file=sys.stderr)
        return state

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


def weights_enum(name: str, first: Weights | None = None, second: Weights | None = None) -> Any:
    members = {"IMAGENET1K_V1": first or Weights(), **({"IMAGENET1K_V2": second} if second else {})}
    members["DEFAULT"] = second or members["IMAGENET1K_V1"]
    return WeightsEnum(name, members, module="torchvision.models")  # type: ignore[call-arg]
