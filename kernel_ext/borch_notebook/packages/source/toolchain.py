"""Clang, Emscripten's headers and a Python 3.14 from conda-forge, set up to compile for Pyodide."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import cache
from ...errors import UsageError, note
from .. import pypi, runtime
from .commands import run

_PROGRAMS = ["emscripten=4.0.9", "clang=21", "python=3.14", "pip", "cmake=4", "ninja=1.13", "pkg-config=0.29"]
_PYTHON_TOOLS = Path(__file__).with_name("tools.txt")
_LIST_EXPORTS = """
const core = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
console.log(WebAssembly.Module.exports(core).map(({ name }) => name).join("\\n"));
"""


@dataclass(frozen=True)
class Toolchain:
    home: Path
    """The conda environment."""
    work: Path
    """Scratch space for one build."""

    @property
    def python(self) -> Path:
        return self.home / "bin/python"

    @property
    def library(self) -> Path:
        return self.home / "lib/python3.14"

    @property
    def prefix(self) -> Path:
        """Where the headers and libraries for Pyodide go."""
        return self.work / "prefix"

    @property
    def host(self) -> dict[str, str]:
        """The user's own compiler flags are for this machine, and stay out."""
        own = re.compile(r"[A-Z]*FLAGS|C(PLUS)?_INCLUDE_PATH|CPATH|LIBRARY_PATH|PYTHON.*|CMAKE_.*")
        kept = {name: value for name, value in os.environ.items() if not own.fullmatch(name)}
        path = f"{self.home}/bin{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        return kept | {"PATH": path, "SOURCE_DATE_EPOCH": "1767225600", "PYTHONNOUSERSITE": "1"}

    @property
    def target(self) -> dict[str, str]:
        cc, cxx = f"{self.work}/bin/cc", f"{self.work}/bin/c++"
        return self.host | {
            "CC": cc,
            "CXX": cxx,
            "LDSHARED": f"{cc} -shared",
            "LDCXXSHARED": f"{cxx} -shared",
            "AR": "llvm-ar",
            "PKG_CONFIG": f"{self.work}/bin/pkg-config",
            "PYTHONPATH": f"{self.work}/sysconfig",
            "PYTHONHASHSEED": "0",
            "_PYTHON_SYSCONFIGDATA_NAME": "_sysconfigdata_target",
            "_PYTHON_HOST_PLATFORM": runtime.PLATFORM,
        }

    def unpack(self, archive: Path, name: str) -> Path:
        """The one folder of a source archive, whose hash has been checked."""
        with tarfile.open(archive) as members:
            members.extractall(self.work / "src" / name, filter="data")
        [folder] = (self.work / "src" / name).iterdir()
        return folder


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _write_script(path: Path, command: str) -> None:
    write(path, f'#!/bin/sh\n{command} "$@"\n')
    path.chmod(0o755)


def _installed(work: Path) -> Toolchain:
    pins = hashlib.sha256(f"{_PROGRAMS}{_PYTHON_TOOLS.read_text()}".encode()).hexdigest()[:8]
    tools = Toolchain(cache.folder("toolchain") / pins, work)
    if (tools.home / "complete").exists():
        return tools
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None or sys.platform == "win32":
        raise UsageError(
            "Building from source needs micromamba, mamba or conda on PATH, to fetch its compiler, and on Windows "
            "it needs WSL. Install one, or name a copy of Pyodide's distribution with --pyodide-dist "
            "or BORCH_PYODIDE_DIST."
        )
    note("Fetching the compiler from conda-forge (500 MB)")
    shutil.rmtree(tools.home, ignore_errors=True)
    channel = ["--override-channels", "--channel=conda-forge"]
    run("the compiler", [conda, "create", "--yes", "--quiet", "--prefix", tools.home, *channel, *_PROGRAMS])
    run("the build tools", [tools.python, "-m", "pip", "install", "--requirement", _PYTHON_TOOLS], tools.host)
    (tools.home / "complete").touch()
    return tools


def _describe_python(tools: Toolchain, pyodide: Path) -> None:
    """Headers and a sysconfig that make the toolchain's Python build for Pyodide's."""
    scope: dict[str, Any] = {}
    with zipfile.ZipFile(pyodide / "python_stdlib.zip") as library:
        exec(library.read("_sysconfigdata__emscripten_wasm32-emscripten.py"), scope)
    values, include = scope["build_time_vars"], tools.prefix / "python"

    def define(line: re.Match[str]) -> str:
        name = line[1] or line[2]
        if name not in values:
            return line[0]
        return f"#define {name} {values[name]}" if values[name] else f"/* #undef {name} */"

    shutil.copytree(tools.home / "include/python3.14", include)
    config = include / "pyconfig.h"
    write(config, re.sub(r"(?m)^(?:#define (\w+) .*|/\* #undef (\w+) \*/)$", define, config.read_text()))
    places = {
        "INCLUDEPY": include,
        "LIBDIR": tools.prefix / "lib",
        "prefix": tools.home,
        "exec_prefix": tools.home,
    }
    values = values | {name: str(path) for name, path in places.items()} | {"LIBPC": ""}
    write(tools.work / "sysconfig/_sysconfigdata_target.py", f"build_time_vars = {values!r}\n")


def _describe_core(tools: Toolchain, pyodide: Path) -> None:
    """Pyodide's core exports zlib, libc and libc++, so none of them is linked in."""
    (tools.prefix / "include").mkdir()
    for header in ("zlib.h", "zconf.h"):
        shutil.copy(tools.home / "include" / header, tools.prefix / "include")
    write(tools.prefix / "lib/libz.a", "!<arch>\n")
    command = [tools.home / "bin/node", "-e", _LIST_EXPORTS, pyodide / "pyodide.asm.wasm"]
    write(tools.work / "core-symbols.txt", subprocess.check_output(command, text=True))  # type: ignore[arg-type]


def _describe_numpy(tools: Toolchain) -> None:
    [version] = re.findall(r"(?m)^numpy==(.*)", _PYTHON_TOOLS.read_text())
    with zipfile.ZipFile(pypi.exactly("numpy", version)) as wheel:
        wheel.extractall(
            tools.prefix, [one for one in wheel.namelist() if one.startswith("numpy/_core/include/")]
        )


def _write_compilers(tools: Toolchain) -> None:
    home, work = tools.home, tools.work
    [sysroot] = home.glob("lib/emscripten-*/cache/sysroot")
    swaps = {
        f"{home}/include/python3.14": f"{tools.prefix}/python",
        f"{tools.library}/site-packages/numpy/_core/include": f"{tools.prefix}/numpy/_core/include",
    }
    write(work / "cross.json", json.dumps({"home": str(home), "sysroot": str(sysroot), "swaps": swaps}))
    wrapper = shlex.join(map(str, [tools.python, "-IS", Path(__file__).with_name("wasmcc.py"), work]))
    _write_script(work / "bin/cc", f"exec {wrapper} clang")
    _write_script(work / "bin/c++", f"exec {wrapper} clang++")
    # conda-forge's `pkg-config` is a script that adds this machine's own libraries.
    search = f'PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR="{tools.prefix}/lib/pkgconfig"'
    _write_script(work / "bin/pkg-config", f'{search} exec "{home}/bin/pkg-config.bin"')
    write(
        work / "cross.ini",
        f"""[binaries]
c = '{work}/bin/cc'
cpp = '{work}/bin/c++'
ar = '{home}/bin/llvm-ar'
pkg-config = '{work}/bin/pkg-config'
pybind11-config = '{home}/bin/pybind11-config'
python = '{tools.python}'
[properties]
needs_exe_wrapper = true
skip_sanity_check = true
longdouble_format = 'IEEE_QUAD_LE'
[host_machine]
system = 'emscripten'
cpu_family = 'wasm32'
cpu = 'wasm32'
endian = 'little'
""",
    )


def prepare(work: Path) -> Toolchain:
    tools = _installed(work)
    with runtime.unpacked() as pyodide:
        _describe_python(tools, pyodide)
        _describe_core(tools, pyodide)
    _describe_numpy(tools)
    _write_compilers(tools)
    return tools
