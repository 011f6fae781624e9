"""Prints docs/reference.md from the op declarations and the Python modules. It runs in the kernel."""

import importlib
import types
from collections import defaultdict

from torch._core import forwarding

INTRODUCTION = """# Reference

Generated from the op declarations by `make reference`. `help(torch.name)` shows the same text.

*Also* gives an op's other places: `x.` is a tensor method, and `_` an in-place twin such as `x.add_`.
`**options` stands for `device`, `requires_grad`, `layout`, `pin_memory` and `memory_format`.
In JavaScript the names are in camelCase."""
PREFIXES = {
    "torch": "torch.",
    "Tensor": "x.",
    "property": "x.",
    "F": "F.",
    "linalg": "linalg.",
    "fft": "fft.",
    "special": "special.",
}
TITLES = {
    **{surface: spelling.removesuffix(".{}") for surface, spelling in forwarding.SPELLINGS.items()},
    "Tensor": "Tensor methods",
    "property": "Tensor properties",
}
MODULES = """torch torch.nn torch.nn.init torch.nn.utils torch.nn.utils.rnn torch.nn.utils.prune torch.optim
torch.optim.lr_scheduler torch.optim.swa_utils torch.utils.data torch.autograd torch.autograd.functional torch.func
torch.distributions torch.profiler torch.library
torchvision.datasets torchvision.transforms torchvision.transforms.functional
torchvision.transforms.v2 torchvision.models torchvision.io torchvision.ops torchvision.utils safetensors.torch"""


def op_tables() -> list[str]:
    """Each op is listed once, under the first surface that has it."""
    places: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for surface in PREFIXES:
        names = forwarding.names(surface)
        for name in sorted(names):
            if name.endswith("_") and name[:-1] in names:
                continue
            for declaration in forwarding.entry(surface, name)["declarations"]:
                key = name, forwarding.signature_text(name, declaration), " ".join(declaration["doc"].split())
                places[key] += [surface, "_"] if f"{name}_" in names else [surface]
    rows = defaultdict(list)
    for (name, signature, doc), (home, *others) in places.items():
        also = sorted({PREFIXES.get(other, other) for other in others}, reverse=True)
        cells = [f"`{name if home == 'property' else signature}`", " ".join(f"`{one}`" for one in also), doc]
        rows[home].append(" | ".join(cell.replace("|", "\\|") for cell in cells))
    header = "| Op | Also | Does |\n| --- | --- | --- |"
    return [
        f"## {TITLES[home]}\n\n{header}\n" + "\n".join(f"| {row} |" for row in rows[home])
        for home in PREFIXES
    ]


def written_in_python(place: object, package: str) -> str:
    exported = vars(place).get("__all__")
    names = [
        name
        for name, value in vars(place).items()
        if isinstance(value, (type, types.FunctionType))
        and not name.startswith("_")
        and (name in exported if exported else value.__module__.startswith(package))
        and not (isinstance(value, types.FunctionType) and value.__code__.co_name == "forwarded")
    ]
    return ", ".join(f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name)))


def python_names() -> list[str]:
    modules = {name: importlib.import_module(name) for name in MODULES.split()}
    lists = {name: written_in_python(module, name.removesuffix(".v2")) for name, module in modules.items()}
    lists["torch.Tensor"] = written_in_python(modules["torch"].Tensor, "torch")
    return [f"**{name}**: {names}" for name, names in sorted(lists.items())]


print(INTRODUCTION, *op_tables(), "## Classes and Python functions", *python_names(), sep="\n\n")
