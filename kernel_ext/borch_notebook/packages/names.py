"""The packages that a course gets with no flag. Only these are ever taken from a name in its code."""

import functools
import importlib.metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from . import runtime
from .runtime import ASSETS
from .wheels import modules_in, packages_in

GROUPS = {"science": ["matplotlib", "pandas", "scikit-learn", "pillow", "scipy"]}
# What courses use beyond Pyodide's distribution, by the module that they import.
FROM_PYPI = {
    "accelerate": "accelerate",
    "d2l": "d2l",
    "einops": "einops",
    "gymnasium": "gymnasium",
    "huggingface_hub": "huggingface-hub",
    "humanize": "humanize",
    "lightning": "lightning",
    "mlxtend": "mlxtend",
    "peft": "peft",
    "prettytable": "prettytable",
    "pytorch_lightning": "pytorch-lightning",
    "seaborn": "seaborn",
    "tabulate": "tabulate",
    "timm": "timm",
    "torchinfo": "torchinfo",
    "torchmetrics": "torchmetrics",
    "torchsummary": "torchsummary",
    "transformers": "transformers",
    "unidecode": "unidecode",
    "watermark": "watermark",
}
# Courses name these, and they are published only for desktops.
DESKTOP_ONLY = {
    "bitsandbytes",
    "jax",
    "jaxlib",
    "tensorflow",
    "torchaudio",
    "torchtext",
    "triton",
    "xformers",
}
_ARCHIVES = ("ipython.zip", "borch.zip")


def in_archives(kernel: Path) -> dict[str, importlib.metadata.Distribution]:
    """The packages that the kernel starts with."""
    found = (one for name in _ARCHIVES for one in packages_in(kernel / name))
    return {canonicalize_name(one.name): one for one in found}


@functools.cache
def _on_every_site() -> set[str]:
    packages = runtime.read_lock(ASSETS / "borch/pyodide/pyodide-lock.json")["packages"]
    modules = [module for entry in packages.values() for module in entry["imports"]]
    modules += [module for name in _ARCHIVES for module in modules_in(ASSETS / "borch" / name)]
    modules += ["borch_webgpu", "js", "pyodide", "pyodide_js"]
    return {canonicalize_name(name) for name in (*packages, *in_archives(ASSETS / "borch"), *modules)}


def is_built_in(module_or_package: str) -> bool:
    return canonicalize_name(module_or_package) in _on_every_site()


def is_known(package: str) -> bool:
    return canonicalize_name(package) in {*runtime.stock(), *FROM_PYPI.values()}


def provider_of(module: str) -> str | None:
    providers = (name for name, entry in runtime.stock().items() if module in entry["imports"])
    return FROM_PYPI.get(module) or next(providers, None)
