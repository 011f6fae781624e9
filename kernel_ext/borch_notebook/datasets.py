"""The data sets and weights that `--with` puts on a site, each file checked by hash."""

import gzip
import hashlib
import http.client
import json
import shutil
import tarfile
import tempfile
import urllib.request
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from .errors import UsageError, note

_TIMEOUT_SECONDS = 300
_BYTES_A_NOTE = 20_000_000


@dataclass(frozen=True)
class Extra:
    """Files that go into `data/<name>/`, where `name` is the extra's key in `EXTRAS`."""

    title: str
    publisher: str
    """The URL of the folder that holds the files, or their archive."""
    hashes: dict[str, str]
    """`algorithm:digest` by file name. A `.gz` file is hashed unpacked, since distributors compress anew."""
    credit: str
    licence: str
    archive: str | None = None
    """The tar file that the files are published in. It is unpacked because hosts limit a file's size."""
    optional: dict[str, str] = field(default_factory=dict)
    """The URLs of the files that are published elsewhere, and that a folder or a mirror may lack."""


EXTRAS = {
    "fashion-mnist": Extra(
        title="Fashion-MNIST",
        publisher="https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        hashes={
            "train-images-idx3-ubyte.gz": (
                "sha256:c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"
            ),
            "train-labels-idx1-ubyte.gz": (
                "sha256:bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"
            ),
            "t10k-images-idx3-ubyte.gz": (
                "sha256:5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"
            ),
            "t10k-labels-idx1-ubyte.gz": (
                "sha256:0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"
            ),
        },
        credit=(
            "Han Xiao, Kashif Rasul and Roland Vollgraf, Fashion-MNIST: a Novel Image Dataset for "
            "Benchmarking Machine Learning Algorithms, arXiv:1708.07747, 2017."
        ),
        licence=(
            "MIT, copyright 2017 Zalando SE: "
            "https://github.com/zalandoresearch/fashion-mnist/blob/master/LICENSE"
        ),
    ),
    "cifar10": Extra(
        title="CIFAR-10",
        publisher="https://www.cs.toronto.edu/~kriz/",
        archive="cifar-10-python.tar.gz",
        hashes={
            "data_batch_1": "md5:c99cafc152244af753f735de768cd75f",
            "data_batch_2": "md5:d4bba439e000b95fd0a9bffe97cbabec",
            "data_batch_3": "md5:54ebc095f3ab1f0389bbae665268c751",
            "data_batch_4": "md5:634d18415352ddfa80567beed471001a",
            "data_batch_5": "md5:482c414d41f54cd18b22e5b47cb7c3cb",
            "test_batch": "md5:40351d587109b95175f43aff81a1287e",
        },
        credit="Alex Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009.",
        licence=(
            "The publisher states no licence, and asks that users cite the report above: "
            "https://www.cs.toronto.edu/~kriz/cifar.html"
        ),
    ),
    "resnet18": Extra(
        title="ResNet-18 weights, timm/resnet18.a1_in1k",
        publisher="https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/",
        hashes={
            "model.safetensors": "sha256:80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            "imagenet-labels.json": "sha256:a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
        },
        optional={
            "imagenet-labels.json": "https://huggingface.co/microsoft/resnet-50/resolve/main/config.json"
        },
        credit=(
            "Ross Wightman, Hugo Touvron and Hervé Jégou, ResNet strikes back: An improved training "
            "procedure in timm, arXiv:2110.00476, 2021. Trained on ImageNet-1k. "
            "The class names come from the configuration of microsoft/resnet-50."
        ),
        licence="Apache-2.0, for both: https://www.apache.org/licenses/LICENSE-2.0",
    ),
}


def data_set_named(class_name: str) -> str | None:
    """The extra that a class of `torchvision.datasets` needs, if it needs one and there is one."""
    return {"FashionMNIST": "fashion-mnist", "CIFAR10": "cifar10"}.get(class_name)


def weights_named(model: str, version: str) -> str | None:
    """The extra with these weights of a torchvision model, such as ("resnet50", "DEFAULT")."""
    return model if model == "resnet18" and version in ("DEFAULT", "IMAGENET1K_V1") else None


def absolute(extra: str) -> str:
    """`extra` with its local path, if it has one, made absolute."""
    name, _, source = extra.partition("=")
    if name in EXTRAS and source and not source.startswith(("http://", "https://")):
        return f"{name}={Path(source).expanduser().resolve()}"
    return extra


def _is_intact(path: Path, expected: str) -> bool:
    algorithm, _, digest = expected.partition(":")
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == digest
    except (OSError, EOFError, zlib.error):
        return False


def _copy_with_progress(response: http.client.HTTPResponse, file: BinaryIO) -> None:
    while chunk := response.read(_BYTES_A_NOTE):
        file.write(chunk)
        note(f"  {file.tell() / 1e6:.1f} MB")


def _download(url: str, target: Path) -> None:
    note(f"Fetching {url}")
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, target.open("wb") as file:
            _copy_with_progress(response, file)
    except (OSError, http.client.HTTPException) as error:
        target.unlink(missing_ok=True)
        raise UsageError(
            f"Could not fetch {url} ({error}). Download it some other way, and name its folder as the source."
        ) from None


def _unpack(archive: Path, names: list[str], staging: Path) -> None:
    """Takes members by their last name alone, so that no path in the archive decides where a file goes."""
    try:
        with tarfile.open(archive) as members:
            for member in members:
                name = PurePosixPath(member.name).name
                if name in names and member.isfile() and (contents := members.extractfile(member)):
                    (staging / name).write_bytes(contents.read())
    except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{archive.name} is damaged or incomplete ({error}).") from None


def _gather_from_folder(extra: Extra, folder: Path, staging: Path) -> None:
    if not folder.is_dir():
        raise UsageError(f"{folder} is neither a folder nor an http(s) URL, so {extra.title} cannot be read.")
    if extra.archive and (archive := next(folder.rglob(extra.archive), None)):
        _unpack(archive, list(extra.hashes), staging)
        return
    for name, expected in extra.hashes.items():
        # torchvision's own folder holds MNIST and Fashion-MNIST under the same file names.
        found = sorted(folder.rglob(name))
        if found:
            shutil.copyfile(
                next((one for one in found if _is_intact(one, expected)), found[0]), staging / name
            )


def _gather_from_web(extra: Extra, mirror: str | None, staging: Path) -> None:
    base = f"{mirror.rstrip('/')}/" if mirror else extra.publisher
    if extra.archive:
        _download(base + extra.archive, staging / extra.archive)
        _unpack(staging / extra.archive, list(extra.hashes), staging)
        return
    for name in extra.hashes:
        try:
            _download(base + name if mirror else extra.optional.get(name, base + name), staging / name)
        except UsageError:
            if name not in extra.optional:
                raise


def _checked_files(extra: Extra, staging: Path, origin: str) -> list[Path]:
    files = []
    for name, expected in extra.hashes.items():
        if _is_intact(staging / name, expected):
            files.append(staging / name)
        elif name in extra.optional:
            note(f"Going on without {name}, a copy of {extra.optional[name]}")
        elif (staging / name).exists():
            raise UsageError(f"{name} from {origin} is not {extra.title}'s file: its hash is not {expected}.")
        else:
            url = extra.publisher + (extra.archive or name)
            raise UsageError(f"{origin} has no {name}, which {extra.title} needs. It is published at {url}")
    return files


def add(name: str, source: str | None, data_dir: Path) -> None:
    """Puts an extra in `data_dir`, from `source` (a folder or a mirror's URL) or else from its publisher."""
    if name not in EXTRAS:
        raise UsageError(f"There is no data extra called {name!r}. Choose from {', '.join(EXTRAS)}.")
    extra, target = EXTRAS[name], data_dir / name
    if not all(_is_intact(target / file, expected) for file, expected in extra.hashes.items()):
        with tempfile.TemporaryDirectory() as scratch:
            staging = Path(scratch)
            if source is None or source.startswith(("http://", "https://")):
                _gather_from_web(extra, source, staging)
            else:
                _gather_from_folder(extra, Path(source).expanduser(), staging)
            files = _checked_files(extra, staging, source or extra.publisher)
            target.mkdir(parents=True, exist_ok=True)
            for file in files:
                shutil.move(file, target / file.name)
    notice = f"{extra.title}\n\nCredit: {extra.credit}\nLicence: {extra.licence}\nSource: {extra.publisher}\n"
    (target / "CREDIT.txt").write_text(notice, encoding="utf-8")


def write_index(data_dir: Path) -> None:
    """Lists every file with its size, which is how the kernel knows what the site has."""
    index = data_dir / "index.json"
    files = sorted(path for path in data_dir.rglob("*") if path.is_file() and path != index)
    sizes = {
        (name := path.relative_to(data_dir).as_posix()): {
            "parts": [name],
            "size": path.stat().st_size,
            "headers": {},
        }
        for path in files
    }
    data_dir.mkdir(parents=True, exist_ok=True)
    index.write_text(json.dumps(sizes, indent=1), encoding="utf-8")
