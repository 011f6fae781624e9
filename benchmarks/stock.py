"""Builds stock JupyterLite with its Pyodide kernel, served wholly from one folder as our site is.

Pyodide's core is the one that we ship. The packages that the stock kernel loads from Pyodide's
distribution come from PyPI instead, at the versions in the stock lock (NumPy at ours).
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from borch_notebook.packages import pypi

from . import BUILD

RELEASE = "0.8.6"
KERNEL_PLUGIN = "@jupyterlite/pyodide-kernel-extension:kernel"


def _with_dependencies(names: list[str], lock: dict[str, Any]) -> set[str]:
    found = {name.replace("_", "-") for name in names}
    return found.union(*(_with_dependencies(lock[name]["depends"], lock) for name in found))


def _write_pyodide(folder: Path) -> None:
    shutil.copytree(BUILD / "pyodide", folder)
    shutil.copy(next((BUILD / "wheels").glob("numpy-*.whl")), folder)
    lock = json.loads((folder / "pyodide-lock.json").read_text(encoding="utf-8"))
    stock = lock["packages"]
    needed = _with_dependencies(["micropip", "ipython", "jedi"], stock)
    pypi.download(folder, "comm", *(f"{name}=={stock[name]['version']}" for name in needed))
    lock["packages"] = {}
    for wheel in folder.glob("*.whl"):
        module, version = wheel.name.lower().split("-")[:2]
        name = module.replace("_", "-")
        lock["packages"][name] = {
            **stock.get(name, {**stock["six"], "name": name, "imports": [module]}),
            "version": version,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        }
    (folder / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")


def build(notebook: Path, scratch: Path) -> Path:
    """Returns the site's folder."""
    tools, site = scratch / "venv/bin", scratch / "site"
    subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
    wanted = [f"jupyterlite-core=={RELEASE}", f"jupyterlite-pyodide-kernel=={RELEASE}", "jupyter-server"]
    subprocess.run([tools / "pip", "install", "--quiet", *wanted], check=True)
    options = ["--contents", notebook, "--output-dir", site]
    subprocess.run([tools / "jupyter-lite", "build", *options], cwd=scratch, check=True, capture_output=True)
    _write_pyodide(site / "pyodide")
    config = json.loads((site / "jupyter-lite.json").read_text(encoding="utf-8"))
    settings = (
        config["jupyter-config-data"].setdefault("litePluginSettings", {}).setdefault(KERNEL_PLUGIN, {})
    )
    settings |= {"pyodideUrl": "./pyodide/pyodide.mjs", "disablePyPIFallback": True}
    (site / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    return site
