"""Times a first visit, from opening the page to the first result, beside stock JupyterLite.

    python -m benchmarks.startup
    python -m benchmarks.startup --imports [--site DIR]

Each visit has a new browser profile. The server compresses nothing, and counts the bytes that it sends.
`--imports` gives instead the browser's CPU seconds for each step of importing transformers in a new kernel.
"""

import argparse
import functools
import statistics
import tempfile
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil
from borch_notebook import headless
from borch_notebook.build import build
from borch_notebook.kernel_files import write_kernel
from harness.lab import Lab, write_notebook
from playwright.sync_api import sync_playwright

from . import stock

VISITS = 5
IMPORTS = [
    "import torch",
    "import transformers",
    "from transformers import AutoTokenizer",
    "from transformers import AutoModel, GPT2Config; AutoModel.from_config(GPT2Config(n_layer=0, n_embd=12))",
    "from transformers import Trainer, TrainingArguments",
]


def visit(playwright: Any, site: Path) -> tuple[float, float]:
    """Seconds and megabytes until the result of `first.ipynb` shows."""
    sent = []

    class Counting(SimpleHTTPRequestHandler):
        def copyfile(self, source: Any, outputfile: Any) -> None:
            sent.append(outputfile.write(source.read()))

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Counting, directory=str(site)))
    server.socket.listen(128)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    with server, tempfile.TemporaryDirectory() as profile, Lab(playwright, url, profile) as lab:
        start = time.perf_counter()
        lab.page.goto(f"{url}lab/index.html?path=first.ipynb")
        lab.page.wait_for_function(
            "document.querySelector('.jp-Toolbar-kernelName')?.textContent.includes('Python')", polling=50
        )
        lab.notebook.locator("[data-command='notebook:run-cell-and-select-next']").click(force=True)
        lab.page.wait_for_function(
            "document.querySelector('.jp-OutputArea-output')?.textContent.startsWith('21')", polling=50
        )
        measured = time.perf_counter() - start, sum(sent) / 1e6
        server.shutdown()
    return measured


def renderer_seconds() -> float:
    """The kernel runs in the page's process."""
    pages = (
        one
        for one in psutil.Process().children(recursive=True)
        if "--type=renderer" in " ".join(one.cmdline())
    )
    return sum(sum(one.cpu_times()[:2]) for one in pages)


def import_seconds(browser: headless.Chromium) -> list[float]:
    with browser.kernel(None) as kernel:
        seconds = []
        for source in IMPORTS:
            before = renderer_seconds()
            if (reply := kernel.execute(source))["status"] != "ok":
                raise RuntimeError(f"{source}: {reply.get('evalue')}")
            seconds.append(renderer_seconds() - before)
    return seconds


def time_imports(site: Path | None) -> None:
    with headless.kernel_site(site, lambda folder: write_kernel(folder, ["transformers"])) as root:
        rounds = []
        for _ in range(VISITS):
            with headless.chromium(root, root, {}, "cpu") as browser:
                rounds.append(import_seconds(browser))
    for source, seconds in zip(IMPORTS, zip(*rounds, strict=True), strict=True):
        print(f"{statistics.median(seconds):5.1f} s ({min(seconds):.1f} to {max(seconds):.1f})  {source}")
    print(f"{statistics.median(map(sum, rounds)):5.1f} s in all")


def time_visits() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        ours, theirs = Path(folder, "ours"), Path(folder, "stock")
        build(
            ours / "site",
            [write_notebook(ours / "first.ipynb", "import torch; torch.arange(7).sum().item()")],
        )
        kernel = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
        first = write_notebook(
            theirs / "first.ipynb", "import numpy; numpy.arange(7).sum().item()", kernelspec=kernel
        )
        sites = {"borch-notebook": ours / "site", "stock JupyterLite": stock.build(first, theirs)}
        # The two take turns, so that a drift in the machine's speed touches both.
        rounds = [[visit(playwright, site) for site in sites.values()] for _ in range(VISITS)]
    medians = []
    for name, visits in zip(sites, zip(*rounds, strict=True), strict=True):
        seconds, megabytes = zip(*visits, strict=True)
        medians.append(statistics.median(seconds))
        print(
            f"{name}: {medians[-1]:.1f} s ({min(seconds):.1f} to {max(seconds):.1f}), {max(megabytes):.1f} MB"
        )
    print(f"ours/stock {medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--imports", action="store_true")
    parser.add_argument("--site", type=Path, help="a site with transformers, in place of a new one")
    options = parser.parse_args()
    time_imports(options.site) if options.imports else time_visits()
