"""MNIST and its kin: 28 x 28 grey images in IDX files."""

import gzip
import math
import os
import string
import struct
from pathlib import Path
from typing import Any

import torch
from torch._bytes import from_bytes

from .. import _extras
from ._files import Download, Files
from .utils import verify_str_arg
from .vision import InMemoryDataset, Transform


def _parse_idx(name: str, data: bytes) -> torch.Tensor:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if len(data) < 4 or data[:3] != b"\0\0\x08" or len(data) < (start := 4 + 4 * data[3]):
        raise RuntimeError(f"{name} is not an IDX file of unsigned bytes.")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    if len(data) - start != math.prod(shape):
        raise RuntimeError(f"{name} has {len(data) - start:,} values, which do not fit its shape {shape}.")
    return from_bytes(memoryview(data)[start:], torch.uint8, shape)


def read_image_file(path: str) -> torch.Tensor:
    return _parse_idx(path, Path(path).read_bytes())


def read_label_file(path: str) -> torch.Tensor:
    return read_image_file(path).long()


class MNIST(InMemoryDataset):
    """Handwritten digits, by LeCun, Cortes and Burges: 60,000 to train on and 10,000 to test."""

    mirrors = _extras.mirrors("mnist")
    resources = list(_extras.md5s("mnist").items())
    training_file, test_file = "training.pt", "test.pt"
    classes = [
        f"{digit} - {word}"
        for digit, word in enumerate(
            ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
        )
    ]

    def __init__(
        self,
        root: Any,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        self.train, self._may_download = train, download
        self.data, self.targets = map(torch.keep_alive, self._load_data())

    @property
    def raw_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def processed_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "processed")

    def _prefix(self) -> str:
        return "train" if self.train else "t10k"

    def _files(self) -> Files:
        folder = Path(self.raw_folder)
        downloads = [
            Download([mirror + name for mirror in self.mirrors], md5, folder / name)
            for name, md5 in self.resources
        ]
        return Files(type(self).__name__, Path(self.root), folder, downloads)

    def _load_data(self) -> tuple[torch.Tensor, torch.Tensor]:
        # Older releases of torchvision left these, and it still prefers them.
        processed = Path(self.processed_folder, self.training_file if self.train else self.test_file)
        if processed.is_file():
            return torch.load(processed, weights_only=True)
        names = images, labels = [
            f"{self._prefix()}-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1")
        ]
        tensors = {
            name: _parse_idx(name, data) for name, data in self._files().read(names, self._may_download)
        }
        return tensors[images], tensors[labels].long()

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        return self.data[index].unsqueeze(-3)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"

    # Older tutorials use these names.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, in the form of MNIST."""

    mirrors = _extras.mirrors("fashion-mnist")
    resources = list(_extras.md5s("fashion-mnist").items())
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


class KMNIST(MNIST):
    """Cursive Japanese characters, in the form of MNIST."""

    mirrors = _extras.mirrors("kmnist")
    resources = list(_extras.md5s("kmnist").items())
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]


class EMNIST(MNIST):
    """Handwritten letters and digits, in six selections. As published, each image is transposed."""

    url = _extras.mirrors("emnist")[0] + "gzip.zip"
    md5 = _extras.md5s("emnist")["gzip.zip"]
    # The small letters that do not look like their capitals.
    _merged = string.digits + string.ascii_uppercase + "abdefghnqrt"
    classes_split_dict = {
        "byclass": list(string.digits + string.ascii_uppercase + string.ascii_lowercase),
        "bymerge": list(_merged),
        "balanced": list(_merged),
        "letters": ["N/A", *string.ascii_lowercase],
        "digits": list(string.digits),
        "mnist": list(string.digits),
    }
    splits = tuple(classes_split_dict)

    def __init__(self, root: Any, split: str, **kwargs: Any) -> None:
        self.split = verify_str_arg(split, "split", self.splits)
        self.classes = self.classes_split_dict[split]
        self.training_file, self.test_file = f"training_{split}.pt", f"test_{split}.pt"
        super().__init__(root, **kwargs)

    def _prefix(self) -> str:
        return f"emnist-{self.split}-{'train' if self.train else 'test'}"

    def _files(self) -> Files:
        folder = Path(self.raw_folder)
        archive = Download([self.url], self.md5, folder / os.path.basename(self.url))
        return Files(type(self).__name__, Path(self.root), folder, archive=archive)
