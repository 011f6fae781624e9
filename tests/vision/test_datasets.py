import base64
import dataclasses
import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from borch_notebook import catalogue, copies, datasets
from borch_notebook.errors import UsageError
from harness import RemoteError

pytestmark = pytest.mark.usefixtures("empty_cache")
DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def test_mnist_is_whole_and_writes_nothing(run, publish, mnist_dir):
    publish(mnist_dir)
    facts, printed, text = run("""
        import contextlib, io, os
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            train = torchvision.datasets.MNIST("data", download=True, transform=transforms.ToTensor())
            picture, label = torchvision.datasets.MNIST("data", train=False)[0]
        facts = tuple(train.data.shape), train.targets[:5].tolist(), round(train[0][0].sum().item() * 255), train.classes[3]
        (*facts, picture.size, picture.mode, label, os.listdir()), printed.getvalue(), repr(train)
    """)
    assert facts == ((60000, 28, 28), [5, 0, 4, 1, 9], 27525, "3 - three", (28, 28), "L", 7, [])
    assert printed == ""
    assert text == (
        "Dataset MNIST\n    Number of datapoints: 60000\n    Root location: data\n    Split: Train\n"
        "    StandardTransform\nTransform: ToTensor()"
    )


def test_mnists_data_may_be_replaced_by_a_list(run, publish, mnist_dir):
    publish(mnist_dir)
    assert run("""
        data = torchvision.datasets.MNIST("data", download=True, transform=transforms.ToTensor())
        wanted = torch.stack([data[5][0], data[9][0]])
        data.data = [data.data[5], data.data[9]]
        torch.equal(next(iter(torch.utils.data.DataLoader(data, 4)))[0], wanted)
    """)


@pytest.mark.skipif(not DEBIAN_FASHION_MNIST.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_fashion_mnist_trains(run, publish, tmp_path):
    datasets.add(f"fashion-mnist={DEBIAN_FASHION_MNIST}", tmp_path)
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


def idx(values):
    return (
        bytes([0, 0, 8, values.ndim])
        + struct.pack(f">{values.ndim}I", *values.shape)
        + values.astype("u1").tobytes()
    )


def idx_files(prefix, suffix=".gz"):
    pack = (lambda data: gzip.compress(data, mtime=0)) if suffix else bytes
    return {
        f"{prefix}-images-idx3-ubyte{suffix}": pack(idx(GREY)),
        f"{prefix}-labels-idx1-ubyte{suffix}": pack(idx(np.array(LABELS))),
    }


def archived(name, files):
    archive = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(archive, "w") as members:
            for path, contents in files.items():
                members.writestr(f"folder/{path}", contents)
    else:
        with tarfile.open(fileobj=archive, mode="w:gz") as members:
            for path, contents in files.items():
                member = tarfile.TarInfo(f"folder/{path}")
                member.size = len(contents)
                members.addfile(member, io.BytesIO(contents))
    return archive.getvalue()


LABELS = [1, 0, 9]
GREY = np.random.RandomState(0).randint(0, 256, (3, 28, 28), dtype=np.uint8)
COLOUR = (np.arange(3 * 3072) % 7 * 30).astype(np.uint8).reshape(3, 3, 32, 32)
# scipy.io.savemat(file, {"X": COLOUR.transpose(2, 3, 1, 0), "y": np.uint8([[1], [10], [9]])}, do_compression=True)
MAT = base64.b64decode(
    "TUFUTEFCIDUuMCBNQVQtZmlsZSBQbGF0Zm9ybTogcG9zaXgsIENyZWF0ZWQgb246IFR1ZSBEZWMgMjkgMTc6MjI6NDQgMjAyNgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSU0PAAAAkwAAAHic7dDBDYAgDIXhqtHoxTiB8eAQHhjEMAmTOAkDWqNXYYD3Q5oeCmm+N5vZsZsN3kevyd7Tey1e21fdV43f03v7PPJ/ltYr5PjbytOQy9No5WlaK+tDZX2srE/48OH7f0Q++PDp+sgHHz5dH/ngw6frIx98+HR95IMPn66PfPDh0/WRDz58uj7ywYdP13cDlcOpXQ8AAAAqAAAAeJzjY2BgMABiNiDmAGJOBghghfKZgZgRjBkZKoE0E1CEkYuTAQAY7AD7"
)
FINE = pickle.dumps({"data": COLOUR.reshape(3, -1), "fine_labels": LABELS, "coarse_labels": [0, 0, 0]}, 2)
# Made-up files in each publisher's format, the call that reads three images from them, and its first class.
PUBLISHED = {
    "kmnist": (idx_files("train") | idx_files("t10k"), "KMNIST(root, train=False, **options)", "o"),
    "emnist": (idx_files("emnist-letters-test"), "EMNIST(root, 'letters', train=False, **options)", "N/A"),
    "cifar10": (
        {f"data_batch_{n}": python2_batch(COLOUR.reshape(3, -1), [n] * 3) for n in range(5, 0, -1)}
        | {"test_batch": python2_batch(COLOUR.reshape(3, -1), LABELS)},
        "CIFAR10(root, train=False, **options)",
        "airplane",
    ),
    "cifar100": (
        {"train": FINE, "test": FINE, "meta": pickle.dumps({"fine_label_names": ["apple"]}, 2)},
        "CIFAR100(root, **options)",
        "apple",
    ),
    "svhn": ({"train_32x32.mat": MAT, "test_32x32.mat": MAT}, "SVHN(root, 'test', **options)", None),
}


def md5(data):
    return hashlib.md5(data).hexdigest()


@pytest.fixture
def made_up(publisher, monkeypatch):
    """Puts a data set's files on the publisher, and makes the table's hashes match. Returns what is published."""

    def make(name):
        real, files = catalogue.extras()[name], PUBLISHED[name][0]
        published = {real.archive: archived(real.archive, files)} if real.archive else files
        hashes = {file: digest and f"md5:{md5(files.get(file, b''))}" for file, digest in real.files.items()}
        archive_hash = real.archive and f"md5:{md5(published[real.archive])}"
        monkeypatch.setitem(
            catalogue.extras(), name, dataclasses.replace(real, files=hashes, archive_hash=archive_hash)
        )
        publisher.files.update(published)
        return published

    return make


def assert_reads(run, name, setup="", **values):
    """Returns the files that are then in the working directory."""
    _, call, first_class = PUBLISHED[name]
    picture, (images, labels), classes, files = run(
        f"""
        import pathlib
        {setup}
        root, options = "data", dict(download=True, transform=transforms.PILToTensor())
        data = torchvision.datasets.{call}
        batch = next(iter(torch.utils.data.DataLoader(data, 3)))
        data[1][0], batch, getattr(data, "classes", [None]), sorted(str(path) for path in pathlib.Path().rglob("*.*"))
        """,
        **values,
    )
    expected = torch.tensor(GREY[:, None] if "mnist" in name else COLOUR)
    assert torch.equal(images, expected) and torch.equal(picture, expected[1])
    assert (labels.tolist(), classes[0]) == (LABELS, first_class)
    return files


@pytest.mark.parametrize("source", ["mirror", "folder", "stand-in for the address"])
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_data_set_goes_from_its_publishers_files_to_batches(
    run, publish, publisher, made_up, tmp_path, monkeypatch, name, source
):
    monkeypatch.setattr(copies, "PART_BYTES", 1000)
    (folder := tmp_path / "folder").mkdir()
    for file, contents in made_up(name).items():
        (folder / file).write_bytes(contents)
    address = catalogue.extras()[name].mirrors[0]
    for extra in {
        "mirror": [f"{name}={publisher.url}"],
        "folder": [f"{name}={folder}"],
        "stand-in for the address": [f"{address}{file.name}={file}" for file in folder.iterdir()],
    }[source]:
        datasets.add(extra, tmp_path / "data")
    assert not datasets.add_if_possible(name, tmp_path / "data")
    publish(tmp_path / "data")
    assert assert_reads(run, name) == []


def test_cifar10s_batches_keep_their_order(run):
    assert run(
        """
        import os; os.makedirs("data"); open("data/cifar-10-python.tar.gz", "wb").write(archive)
        train = torchvision.datasets.CIFAR10("data")
        train.data.shape, train.targets[::3]
        """,
        archive=archived(".tar.gz", PUBLISHED["cifar10"][0]),
    ) == ((15, 32, 32, 3), [1, 2, 3, 4, 5])


def test_what_the_site_lacks_is_downloaded_checked_and_kept(run, tab, publish, tmp_path):
    publish(tmp_path)
    files = PUBLISHED["kmnist"][0]
    tab.files.update({f"/site/elsewhere/{name}": contents for name, contents in files.items()})
    setup = (
        "import js; from unittest import mock; at = js.location.origin + '/site/'; "
        "patch = mock.patch.multiple(torchvision.datasets.KMNIST, mirrors=[at + 'gone/', at + 'elsewhere/'], resources=resources); "
        "patch.start()"
    )
    resources = [(name, md5(contents)) for name, contents in files.items()]
    try:
        with pytest.raises(RemoteError, match="404"):
            assert_reads(run, "kmnist", setup, resources=[*resources[:3], (resources[3][0], md5(b""))])
        assert run("import os; os.listdir()") == []
        assert assert_reads(run, "kmnist", setup, resources=resources) == sorted(
            f"data/KMNIST/raw/{name}" for name in files
        )
    finally:
        run("from unittest import mock; mock.patch.stopall()")
    assert run("len(torchvision.datasets.KMNIST('data'))") == 3


def read_mnist(run, files, download=False):
    return run(
        """
        import contextlib, io, pathlib
        for name, contents in files.items():
            pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
            pathlib.Path(name).write_bytes(contents)
        with contextlib.redirect_stderr(io.StringIO()) as notice:
            count = len(torchvision.datasets.MNIST("own", train=False, download=download))
        count, notice.getvalue()
        """,
        files=files,
        download=download,
    )


@pytest.mark.parametrize(("suffix", "download"), [("", False), ("", True), (".gz", False)])
def test_the_users_own_files_win(run, publish, mnist_dir, suffix, download):
    publish(mnist_dir)
    assert read_mnist(run, idx_files("own/MNIST/raw/t10k", suffix), download) == (3, "")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (idx_files("own/t10k"), "There is own/t10k-.*but no own/MNIST/raw/t10k-images"),
        (idx_files("own/MNIST/raw/train"), "There is own/MNIST/raw/train-"),
        ({"own/MNIST/raw/t10k-images-idx3-ubyte": idx(GREY)}, "but no t10k-labels"),
        (
            {name: data[:-1] for name, data in idx_files("own/MNIST/raw/t10k", "").items()},
            "do not fit its shape",
        ),
        (dict.fromkeys(idx_files("own/MNIST/raw/t10k"), b"<html>"), "not an IDX file"),
    ],
)
def test_the_sites_images_never_stand_in_for_files_that_are_amiss(run, publish, mnist_dir, files, cause):
    publish(mnist_dir)
    with pytest.raises(RemoteError, match=f"RuntimeError.*{cause}"):
        read_mnist(run, files)


def test_an_empty_root_gets_the_sites_images_and_is_told(run, publish, mnist_dir):
    publish(mnist_dir)
    assert read_mnist(run, {}) == (10000, "own/MNIST/raw has no MNIST, so this site's copy is used.\n")


@pytest.mark.parametrize(
    ("call", "path", "contents", "cause"),
    [
        (
            "CIFAR10('.', False)",
            "cifar-10-batches-py/test_batch",
            pickle.dumps(os.getcwd),
            "holds posix.getcwd",
        ),
        ("CIFAR100('.')", "cifar-100-python.tar.gz", archived(".tar.gz", {"train": FINE})[:200], "cut short"),
        ("CIFAR100('.')", "cifar-100-python.tar.gz", archived(".tar.gz", {"train": FINE}), "has no meta"),
        ("SVHN('.')", "train_32x32.mat", MAT[:200], "cut short"),
        ("SVHN('.')", "train_32x32.mat", b"<html>", "not a little-endian MATLAB 5 file"),
    ],
    ids=["code", "cut archive", "incomplete archive", "cut mat", "no mat"],
)
def test_a_damaged_file_is_named(run, call, path, contents, cause):
    with pytest.raises(RemoteError, match=f"RuntimeError.*{cause}"):
        run(
            f"import os; os.mkdir('cifar-10-batches-py'); open(path, 'wb').write(contents); torchvision.datasets.{call}",
            path=path,
            contents=contents,
        )


def test_a_bad_source_is_named_and_adds_nothing(publisher, made_up, tmp_path):
    publisher.files["cifar-10-python.tar.gz"] = made_up("cifar10")["cifar-10-python.tar.gz"][:300]
    publisher.files["gzip.zip"] = archived(".zip", PUBLISHED["emnist"][0])
    (folder := tmp_path / "folder").mkdir()
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"other"))
    for extra, cause in [
        (f"cifar10={publisher.url}", "damaged or incomplete"),
        (f"emnist={publisher.url}", "its hash is not"),
        (f"emnist={folder}", "has no emnist-byclass"),
        (f"fashion-mnist={folder}", "its hash is not"),
        (f"fashion-mnist={publisher.url}", "Could not fetch .*train-images.*404.*fashion-mnist=FOLDER"),
        (f"resnet18={folder}", "has no model.safetensors"),
        (f"resnet50={folder}", "has no resnet50-11ad3fa6.pth"),
        (f"resnet18={folder / 'missing'}", "neither a folder"),
    ]:
        with pytest.raises(UsageError, match=cause):
            datasets.add(extra, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_publishers_file_is_fetched_once_and_one_that_is_gone_is_skipped(
    publisher, made_up, tmp_path, monkeypatch, capsys
):
    made_up("cifar10")
    for name in ("cifar10", "svhn"):
        moved = dataclasses.replace(catalogue.extras()[name], mirrors=[f"{publisher.url}/"])
        monkeypatch.setitem(catalogue.extras(), name, moved)
    assert datasets.add_if_possible("cifar10", tmp_path / "first")
    assert datasets.add_if_possible("cifar10", tmp_path / "second") and len(publisher.requests) == 1
    assert "Krizhevsky" in (tmp_path / "second/cifar10/CREDIT.txt").read_text()
    assert not datasets.add_if_possible("svhn", tmp_path / "second")
    assert "Going on without SVHN" in capsys.readouterr().err


def test_classes_and_weights_name_their_extras():
    names = ["FashionMNIST", "CIFAR100", "EMNIST", "MNIST", "ImageFolder"]
    assert list(map(catalogue.data_set_named, names)) == ["fashion-mnist", "cifar100", "emnist", None, None]
    versions = ["DEFAULT", "IMAGENET1K_V2", "IMAGENET1K_V1", "OTHER"]
    assert [catalogue.weights_named("resnet50", one) for one in versions] == [
        "resnet50",
        "resnet50",
        "resnet50-v1",
        None,
    ]
    assert catalogue.weights_named("swin_t", "DEFAULT") is None


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("CIFAR10('data', download=True)", "build --with cifar10`.*cs.toronto.edu.*offline"),
        ("FashionMNIST('data')", "--with fashion-mnist`.*download=True"),
        ("SVHN('data', 'extra', download=True)", "--with http://.*/extra_32x32.mat`"),
        ("Food101('data', download=True)", "ImageFolder"),
    ],
)
def test_a_data_set_that_cannot_be_had_says_what_to_do(run, publish, tmp_path, call, advice):
    publish(tmp_path)
    with pytest.raises(RemoteError, match=advice) as raised:
        run(f"torchvision.datasets.{call}")
    assert "RuntimeError" in raised.value.kinds


def test_the_utilities_download_check_and_unpack(run, publish, mnist_dir, tmp_path):
    for name in ("a.tar.gz", "b.zip"):
        (tmp_path / name).write_bytes(archived(name, {f"{name[0]}.txt": b"inside"}))
        datasets.add(f"https://example.invalid/{name}={tmp_path / name}", tmp_path / "data")
    publish(tmp_path / "data")
    assert run("""
        from torchvision.datasets import utils
        utils.download_and_extract_archive("https://example.invalid/a.tar.gz", "new", remove_finished=True)
        utils.download_and_extract_archive("https://example.invalid/b.zip", "new", "other")
        utils.list_dir("new"), utils.list_files("new", (".gz", ".zip"), True), open("new/folder/a.txt").read(), open("other/folder/b.txt").read()
    """) == (["folder"], ["new/b.zip"], "inside", "inside")
    with pytest.raises(RemoteError, match="File not found or corrupted"):
        run("torchvision.datasets.utils.download_url('https://example.invalid/b.zip', 'new', md5='0')")
    publish(mnist_dir)
    assert run("""
        from torchvision.datasets import MNIST, mnist, utils
        name, md5 = MNIST.resources[3]
        utils.download_url(MNIST.mirrors[1] + name, "raw", md5=md5)
        mnist.read_label_file(utils.extract_archive(f"raw/{name}"))[:3].tolist(), utils.check_integrity("new/b.zip")
    """) == ([7, 2, 1], True)


def test_a_failed_fetch_from_the_site_names_the_cause(tab, publish, tmp_path):
    for name in ("short", "gone", "whole"):
        (tmp_path / name).write_text("12345")
    publish(tmp_path)
    tab.files.update({"/site/data/short": b"123", "/site/data/gone": None})
    read = "from torch import _site; _site.read(name)"
    assert tab.run(read, name="whole") == b"12345"
    for name, cause in [("short", "3 bytes arrived"), ("gone", "server has no"), ("other", "built without")]:
        with pytest.raises(RemoteError, match=cause):
            tab.run(read, name=name)
    tab.javascript("fetch = () => Promise.reject(new TypeError('Failed to fetch'))")
    with pytest.raises(RemoteError, match="ConnectionError.*offline"):
        tab.run(read, name="whole")
