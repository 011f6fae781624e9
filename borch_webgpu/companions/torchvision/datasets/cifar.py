"""CIFAR-10 and CIFAR-100: 32 x 32 colour images in pickled batches."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from .. import _extras
from ._files import Download, Files
from .vision import InMemoryDataset, Transform

_ARRAY_MAKERS = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}


class _BatchUnpickler(pickle.Unpickler):
    """A batch need not be the publisher's, so it may hold arrays and no code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module.partition(".")[0] == "numpy" and name in _ARRAY_MAKERS) or (module, name) == (
            "_codecs",
            "encode",
        ):
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise pickle.UnpicklingError(f"it holds {module}.{name}")


def _unpickle(name: str, data: bytes) -> dict[str, Any]:
    try:
        return _BatchUnpickler(io.BytesIO(data), encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise RuntimeError(f"Dataset not found or corrupted. {name} is not a CIFAR file: {error}.") from None


def _listed(extra: str, *names: str) -> list[list[str]]:
    return [[name, _extras.md5s(extra)[name]] for name in names]


class CIFAR10(InMemoryDataset):
    """Krizhevsky's photos in 10 classes: 50,000 to train on and 10,000 to test."""

    base_folder = "cifar-10-batches-py"
    filename = "cifar-10-python.tar.gz"
    url = _extras.mirrors("cifar10")[0] + filename
    tgz_md5 = _extras.md5s("cifar10")[filename]
    train_list = _listed("cifar10", *(f"data_batch_{number}" for number in range(1, 6)))
    test_list = _listed("cifar10", "test_batch")
    meta = {"filename": "batches.meta", "key": "label_names"}
    classes = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]

    def __init__(
        self,
        root: Any,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        import numpy

        super().__init__(root, transform, target_transform)
        self.train, home = train, Path(self.root)
        archive = Download([self.url], self.tgz_md5, home / self.filename)
        files = Files(type(self).__name__, home, home / self.base_folder, archive=archive)
        names, meta = (
            [name for name, _ in (self.train_list if train else self.test_list)],
            self.meta["filename"],
        )
        # People often keep CIFAR-10's batches without the file of class names.
        wanted = [*names, meta] if meta != CIFAR10.meta["filename"] or files.own(meta) else names
        loaded = {name: _unpickle(name, data) for name, data in files.read(wanted, download)}
        if meta in loaded:
            self.classes = loaded[meta][self.meta["key"]]
        batches = [loaded[name] for name in names]
        rows = numpy.concatenate([batch["data"] for batch in batches])
        self.data = rows.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        self.targets = [label for batch in batches for label in batch.get("labels") or batch["fine_labels"]]

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        return torch.tensor(self.data[index].swapaxes(-1, -2).swapaxes(-2, -3))

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class CIFAR100(CIFAR10):
    """As many photos as CIFAR-10 has, in 100 classes."""

    base_folder = "cifar-100-python"
    filename = "cifar-100-python.tar.gz"
    url = _extras.mirrors("cifar100")[0] + filename
    tgz_md5 = _extras.md5s("cifar100")[filename]
    train_list, test_list = _listed("cifar100", "train"), _listed("cifar100", "test")
    meta = {"filename": "meta", "key": "fine_label_names"}
