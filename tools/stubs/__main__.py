"""Writes the stubs to build/stubs, which is on mypy's path."""

import shutil

from .aliases import alias_files
from .ops import OpStubs
from .package import REPO, read_registry

TARGET = REPO / "build/stubs"

files = OpStubs(read_registry()).files() | alias_files()
shutil.rmtree(TARGET, ignore_errors=True)
for name, text in files.items():
    path = TARGET / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
