"""Stands in for cc and c++, and makes side modules for Pyodide. usage: wasmcc.py WORK clang|clang++ ARG...

It starts once for each file compiled, so it imports little.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

_DROPPED = re.compile(
    r"-s[A-Z].*|-O.?|-g\d?|-pthread|-flto.*|-fvisibility=.*|-l(m|z|dl|pthread|atomic|stdc\+\+)"
)
_DO_NOT_LINK = {"-c", "-E", "-S", "--version", "--print-search-dirs", "-print-multiarch"}
_SIDE_MODULE = [
    *(
        "-shared",
        "--experimental-pic",
        "-Bsymbolic",
        "--unresolved-symbols=import-dynamic",
        "--import-memory",
    ),
    *("--export=__wasm_call_ctors", "--export-if-defined=__wasm_apply_data_relocs"),
]


def _compiler(work: str, driver: str, cross: dict[str, Any]) -> list[str]:
    return [
        f"{cross['home']}/bin/{driver}",
        *("--no-default-config", "--target=wasm32-unknown-emscripten", f"--sysroot={cross['sysroot']}"),
        *("-Xclang", "-iwithsysroot/include/compat", f"-I{work}/prefix/include"),
        *("-fPIC", "-fvisibility=hidden", "-Wno-c++11-narrowing", "-g0", os.environ.get("WASM_OPT", "-Os")),
        # Exceptions and setjmp, as Pyodide's core has them.
        *("-fwasm-exceptions", "-mllvm", "-wasm-enable-sjlj", "-mllvm", "-wasm-use-legacy-eh"),
        *(f"-ffile-prefix-map={work}=.", f"-ffile-prefix-map={cross['home']}=."),
    ]


def _expanded(arguments: list[str]) -> Iterator[str]:
    for argument in arguments:
        if argument.startswith("@"):
            with open(argument[1:]) as file:
                yield from shlex.split(file.read())
        else:
            yield argument


def _for_target(argument: str, swaps: dict[str, str]) -> str:
    """This machine's Python and NumPy headers give way to Pyodide's. Meson names folders by relative paths."""
    whole = f"-I{os.path.abspath(argument[2:])}" if argument.startswith("-I") else argument
    return next((whole.replace(host, target) for host, target in swaps.items() if host in whole), argument)


def _link(work: str, compiler: list[str], linker: str, arguments: list[str]) -> int:
    output = arguments.pop(arguments.index("-o") + 1)
    sources = [one for one in arguments if one.endswith((".c", ".cc", ".cpp", ".cxx"))]
    inputs = [one for one in arguments if one.endswith((".o", ".a")) or one.startswith(("-l", "-L"))]
    flags = [
        one for one in arguments if one not in (*sources, *inputs, "-o", "-shared") and one[:4] != "-Wl,"
    ]
    # What is not shared is a build system's probe, which should link only if the core has what it calls.
    probe = ["--no-entry", "--export-all", f"--allow-undefined-file={work}/core-symbols.txt"]
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(sources):
            inputs.insert(0, f"{scratch}/{number}.o")
            if subprocess.call([*compiler, *flags, "-c", source, "-o", inputs[0]]):
                return 1
        # A mismatch of signatures is only a warning here, and a trap when the call is made.
        options = [*(_SIDE_MODULE if "-shared" in arguments else probe), "--strip-all", "--fatal-warnings"]
        return subprocess.call([linker, *options, f"-L{work}/prefix/lib", *inputs, "-o", output])


def main(work: str, driver: str, *given: str) -> int:
    with open(f"{work}/cross.json") as file:
        cross = json.load(file)
    arguments = [
        _for_target(one, cross["swaps"]) for one in _expanded(list(given)) if not _DROPPED.fullmatch(one)
    ]
    compiler, linker = _compiler(work, driver, cross), f"{cross['home']}/bin/wasm-ld"
    if "-Wl,--version" in arguments:
        os.execv(linker, [linker, "--version"])
    if _DO_NOT_LINK & set(arguments) or "-o" not in arguments:
        os.execv(compiler[0], [*compiler, *arguments])
    return _link(work, compiler, linker, arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
