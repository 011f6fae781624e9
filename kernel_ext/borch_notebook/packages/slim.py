"""Takes out of a wheel what no tab uses, and adds bytecode. usage: slim.py WHEEL... (each is rewritten)

It runs in Pyodide, whose version the bytecode must match, so it imports only the standard library.
"""

import contextlib
import importlib.util
import marshal
import re
import sys
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path

SITE_PACKAGES = "/lib/python3.14/site-packages"
_UNUSED = re.compile(
    r"""
    (^|/)tests/(?!(?!test_)\w+\.py$)  # Some packages import their tests' helpers.
    | (?<!__init__)\.pyi$             # lazy_loader reads a package's own stub.
    | \.(a|c|cpp|h|hpp|pxd|pxi|pyx|pyc)$
    | \.data/(scripts|headers|data/(etc|share/(jupyter|man)))/
    | /$
    """,
    re.VERBOSE,
)


def used_files(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not _UNUSED.search(name)}


def bytecode(files: dict[str, bytes], paths: Iterable[str], home: str) -> dict[str, bytes]:
    """`home` is where the kernel finds the files: inside an archive, or unpacked in a folder."""
    compiled = {}
    for path in paths:
        # Flag 1 marks it as hash-based and unchecked, so that importing never reads the source.
        header = (
            importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + importlib.util.source_hash(files[path])
        )
        cached = f"{path}c" if home.endswith(".zip") else importlib.util.cache_from_source(path)
        # Packages hold templates, and modules for other versions of Python.
        with contextlib.suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            code = compile(files[path], f"{home}/{path}", "exec", dont_inherit=True)
            compiled[cached] = header + marshal.dumps(code)
    return compiled


def write(target: Path, files: dict[str, bytes]) -> None:
    """With no dates and in order, so that the same files make the same archive."""
    with zipfile.ZipFile(target, "w") as archive:
        for path, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 9)


def slim(wheel: Path) -> None:
    files = used_files(wheel)
    if sys.platform == "emscripten":
        files |= bytecode(files, [path for path in files if path.endswith(".py")], SITE_PACKAGES)
    # pip removes what this lists when it replaces the package, and stale bytecode must go too.
    for record in [path for path in files if re.fullmatch(r"[^/]+\.dist-info/RECORD", path)]:
        files[record] = "".join(f'"{path}",,\n' for path in sorted(files)).encode()
    write(wheel, files)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        slim(Path(argument))
