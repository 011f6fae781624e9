"""The package `torch`, whose modules stand for `borch_webgpu`'s, as they do in the kernel.

Without it mypy would find the desktop's PyTorch.
"""

import symtable
from collections.abc import Iterator
from pathlib import Path

from .package import SOURCE


def _submodules(folder: Path) -> Iterator[Path]:
    """The source of each. The companions' folder is no package."""
    yield from (path for path in sorted(folder.glob("*.py")) if path.stem != "__init__")
    yield from sorted(folder.glob("*/__init__.py"))


def _name(source: Path) -> str:
    return source.parent.name if source.stem == "__init__" else source.stem


def alias_files(source: Path = SOURCE / "__init__.py", module: str = SOURCE.name) -> dict[str, str]:
    symbols = symtable.symtable(source.read_text("utf-8"), str(source), "exec").get_symbols()
    bound = [one.get_name() for one in symbols if one.is_assigned() or one.is_imported()]
    children = list(_submodules(source.parent)) if source.stem == "__init__" else []
    lines = [
        # mypy sees none of the names that are bound under `if not TYPE_CHECKING`.
        '# mypy: disable-error-code="attr-defined"',
        # Submodules load when they are first used, so none needs an import.
        *(f"from . import {name} as {name}" for name in map(_name, children) if name not in bound),
        # A star leaves out private names, and those that are not in `__all__`.
        *(
            f"from {module} import {name} as {name}"
            for name in bound
            if name not in ("__getattr__", "__all__")
        ),
        f"from {module} import *\n",
    ]
    files = {f"torch/{source.relative_to(SOURCE).as_posix()}i": "\n".join(lines)}
    for child in children:
        files |= alias_files(child, f"{module}.{_name(child)}")
    return files
