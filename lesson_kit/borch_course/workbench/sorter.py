"""Sorts photos with a model from the Workbench, which runs this same file.

    pip install torch torchvision pillow
    python sorter.py sorter.pt first.jpg second.png

sorter.onnx takes what `as_batch` gives, as "photos", and answers with "chances", one for each class.
"""

import contextlib
import sys
from collections import OrderedDict
from typing import Any

import torch
from PIL import Image, ImageOps, ImageStat
from torch import nn
from torchvision import models
from torchvision.transforms.functional import pil_to_tensor

SMALL_SIDE = 32


def prepare(photo: Image.Image, side: int) -> Image.Image:
    """The middle square of the photo: upright, in RGB, and on a background where it is transparent."""
    photo.draft("RGB", (2 * side, 2 * side))
    photo.load()
    # Pillow turns the photo first, and may then fail to write a camera's other tags back.
    with contextlib.suppress(Exception):
        ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):
        photo = photo.convert("I").point(lambda sixteen_bits: sixteen_bits / 257)
    mode = "RGBA" if photo.has_transparency_data else "RGB"
    square = ImageOps.fit(photo.convert(mode), (side, side))
    if mode == "RGB":
        return square
    has_white_ink = ImageStat.Stat(square.convert("L"), square.getchannel("A")).mean[0] > 230
    background = Image.new("RGBA", square.size, "black" if has_white_ink else "white")
    return Image.alpha_composite(background, square).convert("RGB")


def as_batch(squares: list[Image.Image]) -> torch.Tensor:
    """Shaped (photos, 3, side, side), from 0 to 1."""
    return torch.stack([pil_to_tensor(square) for square in squares]) / 255


class Normalise(nn.Module):
    def __init__(self, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))

    def forward(self, photos: torch.Tensor) -> torch.Tensor:
        return (photos - self.mean) / self.std


def features(network: str, side: int, weights: str | None = None) -> nn.Module:
    """The part that the Workbench does not train."""
    if network == "small-cnn":
        return nn.AvgPool2d(side // SMALL_SIDE)
    resnet = models.resnet18(weights=weights)
    resnet.fc = nn.Identity()
    return resnet


def head(network: str, classes: int) -> nn.Module:
    if network == "resnet18":
        return nn.Linear(512, classes)
    return nn.Sequential(
        nn.Conv2d(3, 16, 4, stride=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(32 * 3 * 3, classes),
    )


def assemble(normalise: nn.Module, features: nn.Module, head: nn.Module) -> nn.Module:
    parts = OrderedDict(normalise=normalise, features=features, head=head, chances=nn.Softmax(dim=1))
    return nn.Sequential(parts).eval()


def load(checkpoint: dict[str, Any]) -> nn.Module:
    """The model in a checkpoint. It turns a batch into each photo's chance of being of each class."""
    network, preprocessing = checkpoint["network"], checkpoint["preprocessing"]
    model = assemble(
        Normalise(preprocessing["mean"], preprocessing["std"]),
        features(network, preprocessing["side"]),
        head(network, len(checkpoint["classes"])),
    )
    model.load_state_dict(checkpoint["weights"])
    return model


def main(checkpoint_path: str, photo_paths: list[str]) -> None:
    checkpoint = torch.load(checkpoint_path)
    model = load(checkpoint)
    for path in photo_paths:
        with Image.open(path) as photo, torch.no_grad():
            [chances] = model(as_batch([prepare(photo, checkpoint["preprocessing"]["side"])]))
        print(f"{path}\t{checkpoint['classes'][int(chances.argmax())]}\t{float(chances.max()):.1%}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
