"""MNIST and Fashion-MNIST: 28 x 28 grey images in IDX files."""

import gzip
import struct

import torch
from torch import _site
from torch._bytes import from_bytes

from .. import _extras
from .vision import SiteDataset


def _parse_idx(compressed: bytes) -> torch.Tensor:
    data = gzip.decompress(compressed)
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    return from_bytes(memoryview(data)[4 + 4 * len(shape) :], torch.uint8, shape)


class MNIST(SiteDataset):
    """Handwritten digits, by LeCun, Cortes and Burges: 60,000 to train on and 10,000 to test."""

    classes = [
        f"{digit} - {word}"
        for digit, word in enumerate(
            ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
        )
    ]

    def _read(self, name: str) -> bytes:
        return _site.read(f"mnist/{name}")

    def _load_data(self) -> tuple[torch.Tensor, torch.Tensor]:
        split = "train" if self.train else "t10k"
        images = _parse_idx(self._read(f"{split}-images-idx3-ubyte.gz"))
        labels = _parse_idx(self._read(f"{split}-labels-idx1-ubyte.gz")).long()
        return torch.keep_alive(images), torch.keep_alive(labels)

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        return self.data[index, None]

    # Older tutorials use these names.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, in the form of MNIST. The site needs `--with fashion-mnist`."""

    classes = [
        "T-shirt/top",
        "Trouser",
        "Pullover",
        "Dress",
        "Coat",
        "Sandal",
        "Shirt",
        "Sneaker",
        "Bag",
        "Ankle boot",
    ]

    def _read(self, name: str) -> bytes:
        return _extras.read("fashion-mnist", name, "Fashion-MNIST")
