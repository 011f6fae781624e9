import contextlib
import functools
import gzip
import io
import sys
import types

import harness.desktop  # noqa: F401
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from borch_notebook.kernel_files import ASSETS
from torchvision import models, transforms, utils


@functools.cache
class DesktopMNIST(torch.utils.data.Dataset):
    """The site's copy, since torchvision's own class would download it."""

    def __init__(self, train):
        def read(kind, header):
            content = gzip.decompress(
                (ASSETS / f"data/mnist/{'train' if train else 't10k'}-{kind}-ubyte.gz").read_bytes()
            )
            return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

        self.data, self.targets = read("images-idx3", 16).view(-1, 28, 28), read("labels-idx1", 8).long()

    def __len__(self):
        return len(self.data)

    def __getitem__(self, index):
        return self.data[index, None] / 255, self.targets[index].item()


class Desktop:
    """Runs cells on desktop PyTorch. A call returns what the cell printed."""

    def __init__(self):
        self.variables = {}

    def __call__(self, source):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(source, self.variables)
        return printed.getvalue()


@pytest.fixture
def desktop(monkeypatch, tmp_path):
    """Its ResNet-18 has random weights."""
    space = types.SimpleNamespace
    torchvision = space(
        datasets=space(MNIST=lambda root, train, **_: DesktopMNIST(train)),
        models=space(resnet18=lambda weights: models.resnet18()),
        transforms=transforms,
        utils=utils,
    )
    monkeypatch.setitem(sys.modules, "torchvision", torchvision)
    monkeypatch.setattr(plt, "show", lambda: (plt.savefig("shown.png"), plt.close()))
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context():
        yield Desktop()
