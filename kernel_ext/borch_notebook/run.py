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
def _kernel(
    notebook: Notebook, folder: Path, site: Path | None, backend: str, timeout: float | None
) -> Iterator[tuple[headless.Kernel, Iterator[headless.Reply]]]:
    """With the notebook's replies, each of which runs a cell when it is asked for."""
    outputs = Outputs()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    with (
        headless.kernel_site(site, write_kernel) as root,
        headless.chromium(root, folder, _files_beside(folder), backend) as browser,
        browser.kernel(timeout, receive=outputs.receive) as kernel,
    ):
        yield kernel, kernel.replies(notebook, outputs.begin)


def run(
    notebook: Notebook,
    folder: Path,
    site: Path | None,
    backend: str,
    timeout: float | None,
    allow_errors: bool,
) -> bool:
    """Fills in the notebook's outputs, and says whether it ran to its end. `timeout` is for the whole run."""
    with _kernel(notebook, folder, site, backend, timeout) as (_, replies):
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
    with _kernel(notebook, script.parent, site, backend, timeout) as (kernel, replies):
        kernel.call("script", "begin", [script.name, *arguments])
        reply: headless.Reply = next(replies, {"status": "ok", "payload": []})
        kernel.call("script", "end")
    exits = (payload["status"] for payload in reply["payload"] if payload["source"] == "ask_exit")
    return next(exits, 0) if reply["status"] == "ok" else 1
