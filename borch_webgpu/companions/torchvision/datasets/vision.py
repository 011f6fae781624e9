"""What the data sets share."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import Dataset

from ..transforms.functional._conversion import images_of
from ._shortcut import shortcut_for

Transform = Callable[..., Any] | None


class VisionDataset(Dataset):
    """A data set with a `transform` for its images and a `target_transform` for its labels."""

    def __init__(
        self,
        root: Any = None,
        transforms: Transform = None,
        transform: Transform = None,
        target_transform: Transform = None,
    ) -> None:
        if transforms is not None and (transform is not None or target_transform is not None):
            raise ValueError("Only transforms or transform/target_transform can be passed as argument")
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transforms, self.transform, self.target_transform = transforms, transform, target_transform

    def __len__(self) -> int:
        raise NotImplementedError

    def _transformed(self, sample: Any, target: Any) -> tuple[Any, Any]:
        return (
            sample if self.transform is None else self.transform(sample),
            target if self.target_transform is None else self.target_transform(target),
        )

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        body = [f"Number of datapoints: {len(self)}"]
        body += [f"Root location: {self.root}"] * (self.root is not None) + self.extra_repr().splitlines()
        titled = {"Transform: ": self.transform, "Target transform: ": self.target_transform}
        stages = [
            title + repr(stage).replace("\n", "\n" + " " * len(title))
            for title, stage in titled.items()
            if stage is not None
        ]
        body += ["\n".join(["StandardTransform", *stages])] * bool(stages)
        return "\n    ".join([f"Dataset {type(self).__name__}", *body])


class InMemoryDataset(VisionDataset):
    """A data set whose images are all held in `data`, and their labels in `targets`.

    A subclass sets both, and users replace them with subsets, so they are looked up at each use.
    """

    classes: list[str]
    data: Any
    targets: Any

    def __init__(self, root: Any, transform: Transform = None, target_transform: Transform = None) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)

    def _labels(self) -> Any:
        """For a data set that keeps them under another name, as SVHN does."""
        return self.targets

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        """One image, or a batch of them, with the channels before the rows."""
        raise NotImplementedError

    def _bytes(self, index: int | list[int]) -> torch.Tensor:
        pixels = self._pixels(index)
        if pixels.dtype != torch.uint8:
            raise TypeError(f"`data` must hold uint8 pixels, not {pixels.dtype}. Scale them in `transform`.")
        return pixels

    @property
    def class_to_idx(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        label, pixels = int(self._labels()[index]), self._bytes(index)
        shortcut = shortcut_for(self.transform)
        if not shortcut.skips_pil:
            return self._transformed(images_of(pixels)[0], label)
        image = shortcut.from_pixels(pixels)
        return image, label if self.target_transform is None else self.target_transform(label)

    def _collated(self, indices: Sequence[int]) -> list[Any] | None:
        """The batch that `DataLoader` would make of these samples, with as little work for each as may be."""
        # A plain list cannot be indexed by a list.
        if self.target_transform is not None or isinstance(self.data, Sequence):
            return None
        indices = list(indices)
        images = shortcut_for(self.transform).batch(self._bytes(indices))
        labels = self._labels()
        if isinstance(labels, torch.Tensor):
            return [images, labels[indices].long()]
        return [images, torch.tensor([int(labels[index]) for index in indices])]

    def _is_inert(self) -> bool:
        shortcut = shortcut_for(self.transform)
        return self.target_transform is None and shortcut.skips_pil and shortcut.suits_batches
