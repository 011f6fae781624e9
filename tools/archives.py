"""Packs the Python that the kernel starts with. It runs in Pyodide, whose version the bytecode must match.

Every module keeps its source, for tracebacks and `help()`. Of others' code, only what an ordinary session
imports is also compiled, since bytecode for the rest would cost a first visit more than it saves.
"""

import importlib
import re
import runpy
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

REPO = Path.cwd()
UNPACKED = REPO / "build/unpacked"
TARGET = REPO / "kernel_ext/borch_notebook/assets/borch"
SLIM = runpy.run_path("kernel_ext/borch_notebook/packages/slim.py")
ALSO_IMPORTED = """array bisect copy csv dataclasses difflib gzip hashlib importlib.metadata ipywidgets json numpy
numpy.random pickle random shutil signal statistics tempfile tqdm.auto tqdm.notebook zipfile encodings.utf_8_sig"""
# The packages that we stand for, and the file that has the version of each.
VERSIONED = {
    "torch": "torch/version.py",
    "torchvision": "torchvision/__init__.py",
    "safetensors": "safetensors/__init__.py",
    "tensorboard": "tensorboard/__init__.py",
    "tokenizers": "tokenizers/__init__.py",
    "tiktoken": "tiktoken/__init__.py",
}
# Most sessions import none of these. `borch_kernel/archives.py` fetches each at its first import.
FETCHED_LATER = ("borch_onnx", "tensorboard", "tiktoken", "tokenizers")


def pack(name: str, home: str, files: dict[str, bytes], compiled: Iterable[str]) -> None:
    SLIM["write"](TARGET / name, files | SLIM["bytecode"](files, compiled, home))


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def imported_from(home: object, files: dict[str, bytes]) -> list[str]:
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    return [path for path in files if path.endswith(".py") and f"{home}/{path}" in loaded]


def act_out_a_session() -> None:
    sys.dont_write_bytecode = True
    sys.path += [str(UNPACKED / "kernel"), str(UNPACKED / "site")]
    shell = importlib.import_module("pyodide_kernel").ipython_shell
    for cell in ("x = [1]\nx", "%time 1 / 0"):
        shell.run_cell(cell)
    shell.kernel.complete("x.", 2)
    for name in ALSO_IMPORTED.split():
        importlib.import_module(name)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


def pack_third_party() -> None:
    act_out_a_session()
    home = next(path for path in sys.path if path.endswith(".zip"))
    with zipfile.ZipFile(home) as archive:
        library = {name: archive.read(name) for name in archive.namelist()}
    pack("pyodide/python_stdlib.zip", home, library, imported_from(home, library))
    kernel = files_in(UNPACKED / "kernel")
    pack("ipython.zip", "/lib/ipython.zip", kernel, imported_from(UNPACKED / "kernel", kernel))


def metadata(files: dict[str, bytes]) -> dict[str, bytes]:
    described = {}
    for name, path in VERSIONED.items():
        [version] = re.findall(r'(?m)^__version__ = .*"(.+)"', files[path].decode())
        fields = (
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: borch-notebook's {name}\n"
        )
        described[f"{name}-{version}.dist-info/METADATA"] = fields.encode()
        described[f"{name}-{version}.dist-info/top_level.txt"] = name.encode()
    return described


def pack_own() -> None:
    kernel = files_in(REPO / "kernel_ext/borch_kernel")
    files = {f"borch_kernel/{path}": content for path, content in kernel.items()}
    files |= files_in(REPO / "lesson_kit")
    for path, content in files_in(REPO / "borch_webgpu").items():
        files[path.removeprefix("companions/") if path.startswith("companions/") else f"torch/{path}"] = (
            content
        )
    files |= metadata(files)
    later = {
        f"{package}.zip": {path: files.pop(path) for path in list(files) if path.startswith(f"{package}/")}
        for package in FETCHED_LATER
    }
    for name, packed in {"borch.zip": files, **later}.items():
        pack(name, f"/lib/{name}", packed, [path for path in packed if path.endswith(".py")])
    pack_shell()


def pack_shell() -> None:
    """An archive of its own, which is fetched at the first shell line."""
    sources = files_in(REPO / "kernel_ext/borch_shell")
    files = {f"borch_shell/{path}": content for path, content in sources.items()}
    pack("shell.zip", "/lib/shell.zip", files, list(files))


{"third-party": pack_third_party, "own": pack_own}[sys.argv[1]]()
