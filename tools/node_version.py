"""Stops the build on a Node.js that its packages do not run on, where they would fail with no word of why."""

import json
import shutil
import subprocess
from pathlib import Path

from borch_notebook.errors import UsageError

PACKAGE = Path(__file__).parents[1] / "package.json"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.strip("v^>= \r\n").partition("-")[0].split(".")))


def _fits(version: str, bound: str) -> bool:
    """`bound` is `^X.Y.Z` or `>=X.Y.Z`."""
    found, least = _numbers(version), _numbers(bound)
    return found >= least and (bound.startswith(">=") or found[0] == least[0])


def require() -> None:
    wanted = json.loads(PACKAGE.read_bytes())["engines"]["node"]
    needs = f"Building borch-notebook from source needs Node.js {wanted}"
    advice = "Install its current LTS release."
    if not (node := shutil.which("node")) or not shutil.which("npm"):
        raise UsageError(f"{needs}, and {'npm' if node else 'node'} was not found. {advice}")
    version = subprocess.check_output([node, "--version"], encoding="utf-8").strip()
    if not any(_fits(version, bound) for bound in wanted.split(" || ")):
        raise UsageError(f"{needs}, and {node} is {version}. {advice}")
