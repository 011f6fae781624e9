"""The data that `--with` knows by name. Most are in the kernel's table, torchvision's `published.json`."""

import functools
import json
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .packages.runtime import ASSETS, require_assets


@dataclass(frozen=True)
class Extra:
    title: str
    credit: str
    licence: str
    mirrors: list[str]
    """The URLs of the folders that hold the files, or their archive."""
    files: dict[str, str | None]
    """`algorithm:digest` by name, where it is known."""
    unpacked: dict[str, str] = field(default_factory=dict)
    """The hashes of what is in `.gz` files, since distributors compress anew."""
    archive: str | None = None
    archive_hash: str | None = None
    optional: list[str] = field(default_factory=list)
    """The files that a folder or a mirror may lack."""
    elsewhere: dict[str, str] = field(default_factory=dict)
    """The URLs of the files that others publish."""

    def addresses(self, name: str) -> list[str]:
        """What the kernel asks for. A member of an archive has the archive's address, a slash and its name."""
        if name in self.elsewhere:
            return [self.elsewhere[name]]
        return [mirror + (f"{self.archive}/{name}" if self.archive else name) for mirror in self.mirrors]


# The package is on every site, and reads this file.
TIKTOKEN = Extra(
    "GPT-2's vocabulary, for tiktoken",
    "OpenAI.",
    "MIT.",
    ["https://huggingface.co/openai-community/gpt2/resolve/main/"],
    {"vocab.json": "sha256:196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"},
)


@functools.cache
def _published() -> dict[str, Any]:
    require_assets()
    with zipfile.ZipFile(ASSETS / "borch/borch.zip") as kernel:
        return json.loads(kernel.read("torchvision/published.json"))


def _with_class_names(weights: Extra) -> Extra:
    names = _published()["class_names"]
    return replace(
        weights,
        credit=f"{weights.credit} {names['credit']}",
        files=weights.files | {names["name"]: names["hash"]},
        optional=[names["name"]],
        elsewhere={names["name"]: names["url"]},
    )


def _versioned(model: str, version: str) -> str:
    return f"{model}-{version.removeprefix('IMAGENET1K_').lower()}"


@functools.cache
def extras() -> dict[str, Extra]:
    published = _published()
    known = {name: Extra(**facts) for name, facts in published["data_sets"].items()}
    for model, versions in published["checkpoints"].items():
        for version, file in versions.items():
            digest = f"sha256:{Path(file).stem.rpartition('-')[2]}"
            weights = Extra(f"{model}'s weights {version}", files={file: digest}, **published["weights"])
            # A model's last version is its default.
            known[model] = known[_versioned(model, version)] = _with_class_names(weights)
    return known | {"resnet18": _with_class_names(Extra(**published["resnet18"])), "tiktoken": TIKTOKEN}


def data_set_named(class_name: str) -> str | None:
    """The extra that a class of `torchvision.datasets` needs, if it needs one and there is one."""
    names = {facts["title"].replace("-", ""): name for name, facts in _published()["data_sets"].items()}
    return None if class_name == "MNIST" else names.get(class_name)


def weights_named(model: str, version: str) -> str | None:
    """The extra with these weights of a torchvision model, such as ("resnet50", "DEFAULT")."""
    versions = list(_published()["checkpoints"].get(model, ()))
    if versions and version in ("DEFAULT", versions[-1]):
        return model
    return _versioned(model, version) if version in versions else None
