"""Packs the kernel's Python with its bytecode. It runs in Pyodide, whose version the bytecode must match.

Every module keeps its source, for tracebacks and `help()`. Only those that an ordinary session imports
are also compiled, since bytecode for the rest would cost more to download than it saves.
"""

import importlib
import importlib.util
import marshal
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path

REPO = Path("/repo")
UNPACKED = REPO / "build/unpacked"
TARGET = REPO / "kernel_ext/borch_notebook/assets/borch"
ALSO_IMPORTED = """array bisect copy csv dataclasses difflib gzip hashlib importlib.metadata ipywidgets json numpy
numpy.random pickle random shutil signal statistics tempfile tqdm.auto tqdm.notebook zipfile encodings.utf_8_sig"""


def bytecode(source: bytes, filename: str) -> bytes:
    # Flag 1 marks it as hash-based and unchecked, so that importing never reads the source.
    header = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + importlib.util.source_hash(source)
    return header + marshal.dumps(compile(source, filename, "exec", dont_inherit=True))


def pack(name: str, home: str, files: dict[str, bytes], compiled: Iterable[str]) -> None:
    """`home` is where the kernel finds the files: inside an archive, or unpacked in a folder."""
    members = dict(files)
    for path in compiled:
        cached = f"{path}c" if home.endswith(".zip") else importlib.util.cache_from_source(path)
        members[cached] = bytecode(files[path], f"{home}/{path}")
    with zipfile.ZipFile(TARGET / name, "w") as archive:
        for path, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 9)


def files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def imported_from(home: object, files: dict[str, bytes]) -> list[str]:
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    return [path for path in files if path.endswith(".py") and f"{home}/{path}" in loaded]


def act_out_a_session() -> None:
    sys.dont_write_bytecode = True
    sys.path += [str(UNPACKED / "kernel"), str(UNPACKED / "numpy")]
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
    numpy = files_in(UNPACKED / "numpy")
    wheel = next((REPO / "build/wheels").glob("numpy-*.whl")).name
    packages = next(path for path in sys.path if path.endswith("site-packages"))
    pack(f"pyodide/{wheel}", packages, numpy, imported_from(UNPACKED / "numpy", numpy))


def pack_own() -> None:
    files = {
        f"{package}/{path}": content
        for package in ("borch_kernel", "borch_shell", "borch_plot", "borch_course")
        for path, content in files_in(REPO / "kernel_ext" / package).items()
    }
    for path, content in files_in(REPO / "borch_webgpu").items():
        files[path.removeprefix("companions/") if path.startswith("companions/") else f"torch/{path}"] = (
            content
        )
    pack("borch.zip", "/lib/borch.zip", files, [path for path in files if path.endswith(".py")])


{"third-party": pack_third_party, "own": pack_own}[sys.argv[1]]()
