"""What the data sets share."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import Dataset

from .._image import Image
from ..transforms._base import suits_batches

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


class SiteDataset(VisionDataset):
    """A data set whose files are on the site, and whose images are all held in `data`.

    It reads nothing from `root` and writes nothing there, so `download` makes no difference.
    """

    classes: list[str]
    data: Any
    targets: Any

    def __init__(
        self,
        root: Any,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        self.data, self.targets = self._load_data()

    def _load_data(self) -> tuple[Any, Any]:
        raise NotImplementedError

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        """One image, or a batch of them, with the channels before the rows."""
        raise NotImplementedError

    def _picture(self, index: int | list[int]) -> Image:
        pixels = self._pixels(index)
        if pixels.dtype != torch.uint8:
            raise TypeError(f"`data` must hold uint8 pixels, not {pixels.dtype}. Scale them in `transform`.")
        return Image(pixels)

    @property
    def class_to_idx(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(self._picture(index), int(self.targets[index]))

    def _collated(self, indices: Sequence[int]) -> list[torch.Tensor] | None:
        """The batch that `DataLoader` would make of these samples, if it can be made in one go."""
        if self.transform is None or self.target_transform is not None or not suits_batches(self.transform):
            return None
        indices = list(indices)
        try:
            images = self.transform(self._picture(indices))
        except (RuntimeError, TypeError, ValueError):
            # One sample at a time, the error comes again with the shapes that the user expects.
            return None
        if not isinstance(images, torch.Tensor):
            return None
        is_tensor = isinstance(self.targets, torch.Tensor)
        targets = (
            self.targets[indices] if is_tensor else torch.tensor([int(self.targets[i]) for i in indices])
        )
        plain = images if type(images) is torch.Tensor else images.as_subclass(torch.Tensor)
        return [plain.contiguous(), targets.long()]

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"
