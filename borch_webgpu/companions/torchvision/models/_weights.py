"""Pretrained weights: their names, the preprocessing that goes with them, and where they come from."""

import enum
import io
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.error import URLError

import safetensors.torch
import torch
from torch import _site, hub, nn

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


class _Meta(dict[str, Any]):
    def __missing__(self, key: str) -> list[str]:
        if key != "categories":
            raise KeyError(f"{key!r}: here, `meta` has only 'categories'")
        url = _extras.PUBLISHED["class_names"]["url"]
        try:
            file = hub._download(url)
        except URLError as error:
            raise _extras.unavailable("ImageNet's class names", url, error) from None
        labels = json.loads(file)["id2label"]
        names = [
            _RENAMED_CLASSES.get(index, labels[str(index)].split(",")[0]) for index in range(len(labels))
        ]
        return self.setdefault(key, names)


_META = _Meta()


def _timm_resnet18(progress: bool) -> dict[str, torch.Tensor]:
    """What `--with resnet18` carries. Without it nothing is downloaded, or the network would choose the weights."""
    timm = _extras.PUBLISHED["resnet18"]
    url = timm["mirrors"][0] + "model.safetensors"
    if not _site.has(url):
        own = "Those are timm's weights, and `--with resnet18-v1` adds torchvision's own."
        raise _extras.unavailable("the weights of resnet18", "resnet18", own)
    print(
        "Using the ImageNet weights timm/resnet18.a1_in1k, which differ from torchvision's own.",
        file=sys.stderr,
    )
    return safetensors.torch.load(_site.read(url, progress))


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

    @property
    def _model(self) -> str:
        return type(self).__name__.removesuffix("_Weights").lower()

    @property
    def url(self) -> str:
        return (
            _extras.PUBLISHED["weights"]["mirrors"][0]
            + _extras.PUBLISHED["checkpoints"][self._model][self.name]
        )

    def get_state_dict(
        self, progress: bool = True, check_hash: bool = False, **options: Any
    ) -> dict[str, torch.Tensor]:
        """The user's own file in torch.hub's folder, else the site's, else the publisher's, whose hash is checked."""
        folder = options.get("model_dir") or os.path.join(hub.get_dir(), "checkpoints")
        if not os.path.exists(os.path.join(folder, os.path.basename(self.url))):
            if _site.has(self.url):
                return torch.load(io.BytesIO(_site.read(self.url, progress)), weights_only=True)
            if self._model == "resnet18":
                return _timm_resnet18(progress)
        try:
            return hub.load_state_dict_from_url(self.url, progress=progress, check_hash=True, **options)
        except URLError as error:
            extra = self._model + ("" if self is type(self)["DEFAULT"] else "-v1")
            raise _extras.unavailable(repr(self), extra, error) from None

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


def weights_enum(name: str, first: Weights | None = None, second: Weights | None = None) -> Any:
    members = {"IMAGENET1K_V1": first or Weights(), **({"IMAGENET1K_V2": second} if second else {})}
    members["DEFAULT"] = second or members["IMAGENET1K_V1"]
    return WeightsEnum(name, members, module="torchvision.models")  # type: ignore[call-arg]
