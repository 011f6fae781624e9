"""The real kernel in headless Chromium, with a folder's files around it. `run` and `check` stand on it."""

import contextlib
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import notebooks
from .browser import launch_options
from .contents import Contents
from .errors import UsageError
from .server import serving

Reply = dict[str, Any]
Receiver = Callable[[str, dict[str, Any]], None]

BESIDE = "/beside-the-notebook/"
WARNINGS_A_HOST = 3
START = """async ([backend, files, folder, seconds]) => {
  window.within = (seconds, work) => seconds === null ? work : Promise.race([
    work, new Promise((resolve) => setTimeout(resolve, seconds * 1000, { status: "timeout" })),
  ]);
  const { start } = await import("/borch/run.js");
  window.reports = Promise.resolve();
  const forward = (event) => { reports = Promise.all([reports, report(JSON.parse(JSON.stringify(event)))]); };
  const started = start(backend, files, forward, folder);
  return within(seconds, started.then((run) => { window.runCell = run; return {}; }));
}"""
RUN_CELL = """async ([code, seconds]) => {
  try {
    return await within(seconds, runCell(code));
  } finally {
    await reports;
  }
}"""


class KernelStopped(UsageError):
    """It died, or ran out of time."""


class Kernel:
    def __init__(self, page: Any, timeout: float | None) -> None:
        self._page, self._timeout, self._began = page, timeout, time.monotonic()
        self.cell_number: int | None = None
        """The cell that is running, or that ran last."""

    def ask(self, script: str, *args: Any) -> Reply:
        from playwright.sync_api import Error

        left = self._timeout and max(self._began + self._timeout - time.monotonic(), 0)
        try:
            reply: Reply = self._page.evaluate(script, [*args, left])
        except Error as error:
            reason = error.message.removeprefix("Page.evaluate: ").removeprefix("Error: ")
            reason = reason.partition("\n    at ")[0]
            raise KernelStopped(f"The kernel stopped: {reason[:2000]}") from None
        if reply.get("status") == "timeout":
            raise KernelStopped(f"The run timed out after {self._timeout:g} s. Allow more with --timeout.")
        return reply

    def execute(self, code: str) -> Reply:
        """Returns the content of Jupyter's `execute_reply`."""
        return self.ask(RUN_CELL, code)

    def call(self, module: str, function: str, *args: object) -> None:
        """Calls a function of `borch_kernel`, and leaves no name behind. `args` are literals."""
        self.execute(f"__import__('importlib').import_module('borch_kernel.{module}').{function}(*{args!a})")

    def replies(
        self, notebook: notebooks.Notebook, begin: Callable[[Any], None] = lambda cell: None
    ) -> Iterator[Reply]:
        """Runs one cell after another. An error in a cell that is tagged to raise one is passed over."""
        for count, (self.cell_number, cell) in enumerate(notebooks.code_cells(notebook).items(), 1):
            cell.execution_count = count
            begin(cell)
            reply = self.execute(cell.source)
            if "raises-exception" not in cell.metadata.get("tags", []):
                yield reply


def _listing(contents: Contents) -> list[tuple[str, dict[str, Any]]]:
    """As the site's own, but these files have only ever one version, so none is read for its hash."""
    listing = []
    for name, path in contents.items():
        stat = path.stat()
        file = {"hash": "only", "size": stat.st_size} if path.is_file() else {"size": 0}
        listing.append((name, {**file, "modified": stat.st_mtime * 1000}))
    return listing


class Chromium:
    """One browser on one site. Its kernels share nothing, and each sees the files as they are on disk."""

    def __init__(self, launch: Callable[[], Any], origin: str, contents: Contents, backend: str) -> None:
        self._launch, self._browser = launch, launch()
        self._origin, self._backend = origin, backend
        self._beside = {"url": origin + BESIDE, "files": _listing(contents)}
        self._foreign: dict[str, set[str]] = {}
        self._warned_of_cpu = False

    def _warn_if_foreign(self, request: Any) -> None:
        if request.url.startswith((f"{self._origin}/", "blob:", "data:")) or request.redirected_from:
            return
        host = urllib.parse.urlsplit(request.url).netloc
        seen = self._foreign.setdefault(host, set())
        if request.url in seen or len(seen) > WARNINGS_A_HOST:
            return
        seen.add(request.url)
        if len(seen) > WARNINGS_A_HOST:
            print(f"warning: more requests left the site for {host}, and are not listed.", file=sys.stderr)
        else:
            print(f"warning: a request left the site, and would fail offline: {request.url}", file=sys.stderr)

    @contextlib.contextmanager
    def kernel(
        self, timeout: float | None, folder: str = "", receive: Receiver = lambda kind, bundle: None
    ) -> Iterator[Kernel]:
        """A fresh kernel that works in `folder`. `timeout` is for its whole life."""

        def report(event: dict[str, Any]) -> None:
            if message := event.get("kernelMessage"):
                receive(message["type"], message.get("bundle", {}))
            elif event["status"]["lacksAdapter"] and not self._warned_of_cpu:
                self._warned_of_cpu = True
                print("Chromium offers no WebGPU adapter here, so this runs on the CPU.", file=sys.stderr)

        if not self._browser.is_connected():
            self._browser = self._launch()
        page = self._browser.new_page()
        page.on("request", self._warn_if_foreign)
        page.route(
            f"{self._origin}/", lambda route: route.fulfill(content_type="text/html", body="<!doctype html>")
        )
        page.goto(self._origin)
        page.unroute_all()
        page.expose_function("report", report)
        kernel = Kernel(page, timeout)
        try:
            kernel.ask(START, self._backend, self._beside, folder)
            yield kernel
        finally:
            page.close()


@contextlib.contextmanager
def kernel_site(site: Path | None, write: Callable[[Path], object]) -> Iterator[Path]:
    """`site` if one is named, or else a scratch folder that `write` has put the kernel in."""
    if site is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            write(Path(scratch))
            yield Path(scratch)
    elif (site / "borch/run.js").is_file():
        yield site
    else:
        raise UsageError(f"--site {site}: that is not a site made by `borch-notebook build`.")


@contextlib.contextmanager
def chromium(site: Path, folder: Path, contents: Contents, backend: str) -> Iterator[Chromium]:
    """`contents` is what the kernels see of `folder`."""
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        raise UsageError(
            "Running notebooks needs Playwright: install borch-notebook with the extra [run]."
        ) from None
    with serving({BESIDE: folder, "/": site}) as origin, sync_playwright() as playwright:
        try:
            yield Chromium(lambda: playwright.chromium.launch(**launch_options()), origin, contents, backend)
        except Error as error:
            raise UsageError(f"Chromium stopped: {error.message[:2000]}") from None
