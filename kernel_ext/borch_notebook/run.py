"""`borch-notebook run`: executes a notebook or a script in the real kernel, and prints its output."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import contents, headless
from .errors import note
from .kernel_files import write_kernel
from .notebooks import Notebook
from .outputs import Outputs

MOST_FILES = 20_000


def _files_beside(folder: Path) -> contents.Contents:
    remarks = contents.Remarks()
    found = dict(itertools.islice(contents.walk(folder, remarks), MOST_FILES + 1))
    remarks.tell()
    if len(found) <= MOST_FILES:
        return found
    note(f"{folder} holds over {MOST_FILES} files; only the first in the folder itself are seen.")
    return dict(itertools.islice(contents.walk(folder, contents.Remarks(), deep=False), MOST_FILES))


@contextlib.contextmanager
def _replies(
    notebook: Notebook, folder: Path, site: Path | None, backend: str, timeout: float | None, setup: str = ""
) -> Iterator[Iterator[headless.Reply]]:
    outputs = Outputs()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    with (
        headless.kernel_site(site, write_kernel) as root,
        headless.chromium(root, folder, _files_beside(folder), backend) as browser,
        browser.kernel(timeout, receive=outputs.receive) as kernel,
    ):
        if setup:
            kernel.execute(setup)
        yield kernel.replies(notebook, outputs.begin)


def run(
    notebook: Notebook,
    folder: Path,
    site: Path | None,
    backend: str,
    timeout: float | None,
    allow_errors: bool,
) -> bool:
    """Fills in the notebook's outputs, and says whether it ran to its end. `timeout` is for the whole run."""
    with _replies(notebook, folder, site, backend, timeout) as replies:
        return all(reply["status"] == "ok" or allow_errors for reply in replies)


def run_script(
    notebook: Notebook,
    script: Path,
    arguments: Sequence[str],
    site: Path | None,
    backend: str,
    timeout: float | None,
) -> int:
    """`notebook` has the script as its one cell. Returns the status that Python would exit with."""
    setup = (
        f"__import__('importlib').import_module('borch_kernel.script').begin({[script.name, *arguments]!a})"
    )
    with _replies(notebook, script.parent, site, backend, timeout, setup) as replies:
        reply: headless.Reply = next(replies, {"status": "ok", "payload": []})
    exits = (payload["status"] for payload in reply["payload"] if payload["source"] == "ask_exit")
    return next(exits, 0) if reply["status"] == "ok" else 1
