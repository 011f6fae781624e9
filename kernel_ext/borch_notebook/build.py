"""`borch-notebook build`: JupyterLite's build, run aside so that a failure leaves the old site whole."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import datasets, output_folder, terminal
from .downloads import is_url
from .errors import NOTE, UsageError
from .kernel_files import ASSETS
from .output_folder import is_site
from .packages import direct


def _absolute(dist: str) -> str:
    is_folder = dist != "source" and not is_url(dist)
    return str(Path(dist).expanduser().resolve()) if is_folder else dist


def _absolute_extra(extra: str) -> str:
    return datasets.absolute(extra) if datasets.is_data(extra) else direct.absolute(extra)


def _environment() -> dict[str, str]:
    """JupyterLite runs in a scratch folder, where a relative path would mean another place."""
    environment = os.environ | terminal.PYTHON_IN_UTF8
    if dist := environment.get("BORCH_PYODIDE_DIST"):
        environment["BORCH_PYODIDE_DIST"] = _absolute(dist)
    if cache := environment.get("BORCH_CACHE"):
        environment["BORCH_CACHE"] = str(Path(cache).resolve())
    return environment


def _check_replaceable(output: Path, contents: Sequence[Path]) -> None:
    if not output.exists():
        return
    if not (output.is_dir() and (is_site(output) or output_folder.is_empty(output))):
        raise UsageError(
            f"{output} exists and is not a site built here, so it was left alone. Name another --output-dir."
        )
    # Not by their names, which on macOS can differ in case.
    places = [place for source in map(Path.resolve, contents) for place in (source, *source.parents)]
    if any(place.exists() and place.samefile(output) for place in places):
        raise UsageError(f"--contents lies inside {output}, which the build replaces. Move it out first.")


def _run_jupyter_lite(options: Sequence[str], folder: str) -> None:
    # Unbuffered, so that its two streams arrive in the order in which they were written.
    command, log = [sys.executable, "-u", "-m", "jupyterlite_core", "build", *options], ""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as running:
        for line in running.stdout or ():
            log += line
            if line.startswith(NOTE):
                print(line.removeprefix(NOTE), end="", file=sys.stderr, flush=True)
    if running.returncode != 0:
        _, ours, reason = log.partition("\nerror: ")
        raise UsageError(reason.partition("\nTaskFailed")[0].strip() if ours else log[-4000:])


def build(
    output: Path,
    contents: Sequence[Path] = (),
    extras: Sequence[str] = (),
    pyodide_dist: str | None = None,
    title: str | None = None,
    storage_name: str | None = None,
    no_internet: bool = False,
    offline_limit: int | None = None,
) -> None:
    output = output.resolve()
    _check_replaceable(output, contents)
    options = [f"--contents={source.resolve()}" for source in contents]
    options += [f"--with={_absolute_extra(extra)}" for extra in extras]
    named = {
        "pyodide-dist": pyodide_dist and _absolute(pyodide_dist),
        "title": title,
        "storage-name": storage_name,
    }
    options += [f"--{name}={value}" for name, value in named.items() if value]
    options += ["--no-internet"] if no_internet else []
    options += [] if offline_limit is None else [f"--offline-limit={offline_limit}"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shutil.copy(ASSETS / "jupyter_lite_config.json", scratch)
        _run_jupyter_lite(options, scratch)
        output_folder.replace(output, Path(scratch, "site"))
