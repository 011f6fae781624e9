"""Imports our `torch` with no browser, to see what its own Python defines. No op can run."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

REPO = Path(__file__).parents[2]
SOURCE = REPO / "borch_webgpu"

Declaration = dict[str, Any]
Registry = dict[str, dict[str, list[Declaration]]]
"""By surface, and then by JavaScript's name."""


def read_registry() -> Registry:
    script = Path(__file__).with_name("declarations.mjs")
    return json.loads(subprocess.run(["node", script], cwd=REPO, check=True, stdout=subprocess.PIPE).stdout)


class _Handle:
    _handle = 0


def import_torch(registry: Registry) -> ModuleType:
    def look_up(surface: str, name: str) -> str:
        found = registry[surface].get(name)
        return json.dumps({"number": 0, "declarations": found} if found else {})

    def list_surface(surface: str) -> str:
        return json.dumps({name: first["operator"] for name, (first, *_) in registry[surface].items()})

    sys.modules["torch._core.bridge"] = mock.Mock(
        Handle=_Handle,
        look_up=look_up,
        list_surface=list_surface,
        call=lambda *args, **keywords: ["value", _Handle()],
    )
    spec = importlib.util.spec_from_file_location("torch", SOURCE / "__init__.py")
    assert spec and spec.loader
    torch = sys.modules["torch"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(torch)
    return torch
