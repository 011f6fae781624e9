"""Street View House Numbers: 32 x 32 colour images in MATLAB files."""

from pathlib import Path
from typing import Any

import torch

from .. import _extras
from ._files import Download, Files
from .utils import verify_str_arg
from .vision import InMemoryDataset, Transform

# At 1.3 GB, the third split is no part of `--with svhn`.
_MD5S = _extras.md5s("svhn") | {"extra_32x32.mat": "a93ce644f1a588dc4d68dda5feec44a7"}


class SVHN(InMemoryDataset):
    """Digits from photos of houses. `data` has the channels first, and the digits are in `labels`."""

    split_list = {
        name.partition("_")[0]: [_extras.mirrors("svhn")[0] + name, name, md5] for name, md5 in _MD5S.items()
    }

    def __init__(
        self,
        root: Any,
        split: str = "train",
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        from ._matlab import read_arrays

        super().__init__(root, transform, target_transform)
        self.split, home = verify_str_arg(split, "split", self.split_list), Path(self.root)
        self.url, self.filename, self.file_md5 = self.split_list[split]
        files = Files("SVHN", home, home, [Download([self.url], self.file_md5, home / self.filename)])
        arrays = read_arrays(*next(files.read([self.filename], download)))
        self.data = arrays["X"].transpose(3, 2, 0, 1).copy()
        # The publisher labels zeros as 10.
        self.labels = arrays["y"].astype("int64").reshape(-1)
        self.labels[self.labels == 10] = 0

    def _labels(self) -> Any:
        return self.labels

    def _pixels(self, index: int | list[int]) -> torch.Tensor:
        return torch.tensor(self.data[index])

    def extra_repr(self) -> str:
        return f"Split: {self.split}"
