"""`borch-notebook run`: executes a notebook in the real kernel, in headless Chromium."""

import contextlib
import itertools
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import contents
from .browser import launch_options
from .errors import UsageError
from .kernel_files import write_kernel
from .notebooks import Notebook
from .outputs import Outputs
from .server import serving

MOST_FILES = 20_000
BESIDE = "/beside-the-notebook/"
START = """async ([backend, files, seconds]) => {
  window.within = (seconds, work) => seconds === null ? work : Promise.race([
    work, new Promise((resolve) => setTimeout(resolve, seconds * 1000, { status: "timeout" })),
  ]);
  const { start } = await import("/borch/run.js");
  window.reports = Promise.resolve();
  const forward = (event) => { reports = Promise.all([reports, report(JSON.parse(JSON.stringify(event)))]); };
  return within(seconds, start(backend, files, forward).then((run) => { window.runCell = run; return {}; }));
}"""
RUN_CELL = """async ([code, seconds]) => {
  const { status } = await within(seconds, runCell(code));
  await reports;
  return { status };
}"""


def _files_beside(folder: Path, origin: str) -> list[dict[str, Any]]:
    def readable(below: Path) -> Iterator[Path]:
        with contextlib.suppress(PermissionError):
            yield from contents.walk(below)

    paths = list(itertools.islice(readable(folder), MOST_FILES + 1))
    if len(paths) > MOST_FILES:
        print(
            f"warning: {folder} holds over {MOST_FILES} files; its subfolders are left out.", file=sys.stderr
        )
        paths = [path for path in folder.iterdir() if path.is_file()][:MOST_FILES]
    entries = []
    for path in paths:
        name, stat = path.relative_to(folder).as_posix(), path.stat()
        source = origin + BESIDE + urllib.parse.quote(name, errors="surrogateescape")
        entries.append(
            {"path": name, "source": source, "size": stat.st_size, "modified": stat.st_mtime * 1000}
        )
    return entries


@contextlib.contextmanager
def _kernel_site(site: Path | None) -> Iterator[Path]:
    if site is None:
        with tempfile.TemporaryDirectory() as scratch:
            write_kernel(Path(scratch))
            yield Path(scratch)
    elif (site / "borch/run.js").is_file():
        yield site
    else:
        raise UsageError(f"--site {site}: that is not a site made by `borch-notebook build`.")


@contextlib.contextmanager
def _page(origin: str) -> Iterator[Any]:
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        raise UsageError(
            "`borch-notebook run` needs Playwright: install borch-notebook with the extra [run]."
        ) from None

    def warn_if_foreign(request: Any) -> None:
        if not request.url.startswith((f"{origin}/", "blob:", "data:")):
            print(f"warning: a request left the site, and would fail offline: {request.url}", file=sys.stderr)

    with sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(**launch_options()).new_page()
            page.on("request", warn_if_foreign)
            page.route(
                f"{origin}/", lambda route: route.fulfill(content_type="text/html", body="<!doctype html>")
            )
            page.goto(origin)
            page.unroute_all()
            yield page
        except Error as error:
            raise UsageError(f"The kernel stopped: {error.message[:2000]}") from None


def run(
    notebook: Notebook,
    folder: Path,
    site: Path | None,
    backend: str,
    timeout: float | None,
    allow_errors: bool,
) -> bool:
    """Fills in the notebook's outputs, and says whether it ran to its end. `timeout` is for the whole run."""
    deadline = timeout and time.monotonic() + timeout
    outputs, warned = Outputs(), False
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        cell.outputs, cell.execution_count = [], None

    def report(event: dict[str, Any]) -> None:
        nonlocal warned
        if message := event.get("kernelMessage"):
            outputs.receive(message["type"], message.get("bundle", {}))
        elif event["status"]["lacksAdapter"] and not warned:
            warned = True
            print("Chromium offers no WebGPU adapter here, so this runs on the CPU.", file=sys.stderr)

    with _kernel_site(site) as root, serving({BESIDE: folder, "/": root}) as origin, _page(origin) as page:

        def ask(script: str, *args: Any) -> str | None:
            status = page.evaluate(
                script, [*args, max(deadline - time.monotonic(), 0) if deadline else None]
            ).get("status")
            if status == "timeout":
                raise UsageError(f"The run timed out after {timeout:g} s. Allow more with --timeout.")
            return status

        page.expose_function("report", report)
        ask(START, backend, _files_beside(folder, origin))
        for count, cell in enumerate((cell for cell in cells if cell.source.strip()), 1):
            cell.execution_count = count
            outputs.begin(cell)
            tolerated = allow_errors or "raises-exception" in cell.metadata.get("tags", [])
            if ask(RUN_CELL, cell.source) == "error" and not tolerated:
                return False
    return True
