"""CIFAR-10: 32 x 32 colour images in pickled batches."""

import pickle
from typing import Any

import torch

from .. import _extras
from .vision import SiteDataset


class CIFAR10(SiteDataset):
    """Krizhevsky's photos: 50,000 to train on and 10,000 to test. The site needs `--with cifar10`."""

    classes = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]

    def _load_data(self) -> tuple[Any, list[int]]:
        import numpy

        names = [f"data_batch_{number}" for number in range(1, 6)] if self.train else ["test_batch"]
        # The site's build has checked these pickles against the publisher's hashes.
        batches = [
            pickle.loads(_extras.read("cifar10", name, "CIFAR-10"), encoding="latin1") for name in names
        ]
        images = numpy.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        return images.transpose(0, 2, 3, 1), [label for batch in batches for label in batch["labels"]]

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        return torch.tensor(self.data[index].swapaxes(-1, -2).swapaxes(-2, -3))
