import dataclasses
import gzip
import hashlib
import io
import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from borch_notebook import datasets
from borch_notebook.errors import UsageError
from harness import RemoteError

DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def test_mnist_is_whole_and_writes_nothing(run, publish, mnist_dir):
    publish(mnist_dir)
    facts, progress, text = run("""
        import contextlib, io, os
        with contextlib.redirect_stderr(io.StringIO()) as progress:
            train = torchvision.datasets.MNIST("data", download=True, transform=transforms.ToTensor())
        picture, label = torchvision.datasets.MNIST("data", train=False)[0]
        facts = tuple(train.data.shape), train.targets[:5].tolist(), round(train[0][0].sum().item() * 255), train.classes[3]
        (*facts, picture.size, picture.mode, label, os.listdir()), progress.getvalue(), repr(train)
    """)
    assert facts == ((60000, 28, 28), [5, 0, 4, 1, 9], 27525, "3 - three", (28, 28), "L", 7, [])
    assert progress.count("\rFetching mnist/train-images") > 1
    assert text == (
        "Dataset MNIST\n    Number of datapoints: 60000\n    Root location: data\n    Split: Train\n"
        "    StandardTransform\nTransform: ToTensor()"
    )


@pytest.mark.skipif(not DEBIAN_FASHION_MNIST.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_fashion_mnist_trains(run, publish, tmp_path):
    datasets.add("fashion-mnist", str(DEBIAN_FASHION_MNIST), tmp_path)
    assert "Zalando" in (tmp_path / "fashion-mnist/CREDIT.txt").read_text()
    publish(tmp_path)
    accuracy = run(
        """
        from torch.utils.data import DataLoader
        torch.manual_seed(0)
        train, test = (torchvision.datasets.FashionMNIST("data", split, transforms.ToTensor()) for split in (True, False))
        model = nn.Sequential(nn.Flatten(), nn.Linear(784, 32), nn.ReLU(), nn.Linear(32, 10))
        optimizer = torch.optim.Adam(model.parameters(), 3e-3)
        for images, labels in DataLoader(train, 200, shuffle=True):
            optimizer.zero_grad()
            F.cross_entropy(model(images), labels).backward()
            optimizer.step()
        sum((model(images).argmax(1) == labels).sum().item() for images, labels in DataLoader(test, 1000)) / len(test)
        """,
        "cpu",
    )
    assert accuracy > 0.8


@pytest.fixture
def cifar(mirror, monkeypatch):
    """A small archive in the publisher's format, on a mirror, with the table's hashes made to match."""
    rows, hashes = np.random.RandomState(0).randint(0, 256, (6, 3, 3072), dtype=np.uint8), {}
    with tarfile.open(mirror[0] / "cifar-10-python.tar.gz", "w:gz") as archive:
        for number, name in enumerate(datasets.EXTRAS["cifar10"].hashes):
            contents = python2_batch(rows[number], [number, 9, 0])
            hashes[name] = f"md5:{hashlib.md5(contents).hexdigest()}"
            member = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    monkeypatch.setitem(
        datasets.EXTRAS, "cifar10", dataclasses.replace(datasets.EXTRAS["cifar10"], hashes=hashes)
    )
    return torch.tensor(rows).view(18, 3, 32, 32)


def python2_batch(rows, labels):
    """Python 2 pickled the publisher's batches: with byte strings, and with NumPy 1's module names."""

    def string(data):
        return pickle.BINSTRING + len(data).to_bytes(4, "little") + data

    def plain(value):
        return pickle.dumps(value, 2)[2:-1]

    dtype = (
        b"cnumpy\ndtype\n"
        + string(b"u1")
        + b"K\0K\1\x87R(K\3"
        + string(b"|")
        + b"NNN"
        + plain(-1) * 2
        + b"K\0tb"
    )
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85" + string(b"b") + b"\x87R"
    array = empty + b"(K\1" + plain(rows.shape) + dtype + b"\x89" + string(rows.tobytes()) + b"tb"
    return b"\x80\2}(" + string(b"data") + array + string(b"labels") + plain(labels) + b"u."


@pytest.mark.parametrize("from_folder", [False, True])
def test_cifar10_goes_from_the_publishers_archive_to_batches(
    run, publish, mirror, cifar, tmp_path, from_folder
):
    datasets.add("cifar10", str(mirror[0]) if from_folder else mirror[1], tmp_path / "data")
    publish(tmp_path / "data")
    shape, targets, picture, (images, labels) = run("""
        train = torchvision.datasets.CIFAR10("data", download=True)
        test = torchvision.datasets.CIFAR10("data", train=False, transform=transforms.PILToTensor())
        train.data.shape, train.targets[:6], np.array(train[4][0]), next(iter(torch.utils.data.DataLoader(test, 3)))
    """)
    assert (shape, targets, labels.tolist()) == ((15, 32, 32, 3), [0, 9, 0, 1, 9, 0], [5, 9, 0])
    assert np.array_equal(picture, cifar[4].permute(1, 2, 0)) and torch.equal(images, cifar[15:])


def test_a_bad_source_is_named_and_adds_nothing(mirror, cifar, tmp_path):
    folder, url = mirror
    archive = folder / "cifar-10-python.tar.gz"
    archive.write_bytes(archive.read_bytes()[:20000])
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"other"))
    for name, source, cause in [
        ("cifar10", url, "damaged or incomplete"),
        ("fashion-mnist", str(folder), "its hash is not"),
        ("fashion-mnist", url, "Could not fetch .*train-labels.*404"),
        ("resnet18", str(folder), "has no model.safetensors"),
        ("resnet18", str(folder / "missing"), "neither a folder"),
        ("imagenet", url, "Choose from fashion-mnist"),
    ]:
        with pytest.raises(UsageError, match=cause):
            datasets.add(name, source, tmp_path / "data")
    datasets.write_index(tmp_path / "data")
    assert json.loads((tmp_path / "data/index.json").read_text()) == {}


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("CIFAR10", "borch-notebook build --with cifar10"),
        ("FashionMNIST", "--with fashion-mnist"),
        ("Food101", "ImageFolder"),
    ],
)
def test_a_data_set_that_the_site_lacks_says_what_to_do(run, publish, tmp_path, name, advice):
    publish(tmp_path)
    with pytest.raises(RemoteError, match=f"RuntimeError.*{advice}"):
        run("getattr(torchvision.datasets, name)('data', download=True)", name=name)


def test_a_failed_fetch_names_the_cause(tab, publish, tmp_path):
    for name in ("short", "gone", "whole"):
        (tmp_path / name).write_text("12345")
    publish(tmp_path)
    tab.files.update({"/site/data/short": b"123", "/site/data/gone": None})
    read = "from torch import _site; _site.read(name)"
    assert tab.run(read, name="whole") == b"12345"
    for name, cause in [("short", "3 bytes arrived"), ("gone", "server has no"), ("other", "built without")]:
        with pytest.raises(RemoteError, match=cause):
            tab.run(read, name=name)
    tab.javascript(
        "globalThis.online = fetch; fetch = () => Promise.reject(new TypeError('Failed to fetch'))"
    )
    try:
        with pytest.raises(RemoteError, match="ConnectionError.*offline"):
            tab.run(read, name="whole")
    finally:
        tab.javascript("fetch = globalThis.online")
