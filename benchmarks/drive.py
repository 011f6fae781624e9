"""What the drive's calls cost at two sizes, and what a large checkpoint adds to the browser's memory.

python -m benchmarks.drive [--browser firefox] [--backend webgpu] [--site DIR]
"""

import argparse
import contextlib
import itertools
import operator
import tempfile
import threading
import time
from pathlib import Path

import psutil
from borch_notebook.build import build
from harness.host import Host
from harness.lab import Lab
from playwright.sync_api import sync_playwright

PREPARE = """
import os, statistics, time

def timed(what, call, count=30):
    seconds = []
    for n in range(count):
        start = time.perf_counter()
        call(n)
        seconds.append(time.perf_counter() - start)
    print(f"{what}: {statistics.median(seconds) * 1000:.1f} ms")

def write(path, mode, content):
    with open(path, mode) as file: file.write(content)

def read(path, position, count):
    with open(path, "rb") as file:
        file.seek(position)
        assert len(file.read(count)) == count
"""
ONE_FILE = """
write("log", "wb", os.urandom({size}))
time.sleep(2)
timed("open, append a line and close, {size:,} bytes", lambda n: write("log", "a", "step 1, loss 0.5\\n"))
timed("open, read 100 bytes and close, {size:,} bytes", lambda n: read("log", {size} // 31 * n, 100))
"""
MANY_FILES = """
os.mkdir("{count}")
timed("make a 1 kB file, {count:,} times", lambda n: write(f"{count}/{{n}}", "wb", bytes(1000)), {count})
timed("read one of {count:,}", lambda n: read(f"{count}/{{n}}", 0, 1000))
timed("rename among {count:,}", lambda n: os.rename(f"{count}/{{n}}", f"{count}/r{{n}}"))
"""
# As many parameters as multilingual MiniLM, most of them in one table.
MODEL = """
import torch
torch.set_backend("{backend}")
state = {{"table": torch.rand(250_037, 384), **{{str(n): torch.rand(1536, 384) for n in range(37)}}}}
total = lambda state: [tensor.sum().item() for tensor in state.values()]
expected = total(state)
"""
SAVE = "torch.save(state, 'model.pt')"
LOAD = "loaded = torch.load('model.pt'); assert total(loaded) == expected"


def browser_bytes() -> int:
    """Of all that Playwright's driver has started, with shared pages counted once."""
    total, (driver,) = 0, psutil.Process().children()
    for process in driver.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def cost_of(lab: Lab, source: str) -> str:
    lab.page.wait_for_timeout(5000)
    samples, done = [browser_bytes()], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            samples.append(browser_bytes())

    threading.Thread(target=sample, daemon=True).start()
    start = time.perf_counter()
    if shown := lab.run(source):
        raise SystemExit(shown)
    done.set()
    seconds = time.perf_counter() - start
    # From the lowest point so far, or the collection of earlier garbage would hide it.
    rise = max(map(operator.sub, samples, itertools.accumulate(samples, min)))
    return f"{seconds:.1f} s, and memory rises by {rise / 1e6:.0f} MB"


def measure(lab: Lab, backend: str) -> None:
    lab.open().wait_until_saved_offline()
    lab.run(PREPARE)
    lab.run(MODEL.format(backend=backend))
    print("torch.save:", cost_of(lab, SAVE))
    print("the file:", lab.run("print(os.path.getsize('model.pt') // 10**6, 'MB')"))
    print("torch.load, its tensors included:", cost_of(lab, LOAD))
    for size in (20_000_000, 200_000_000):
        print(lab.run(ONE_FILE.format(size=size)), flush=True)
    for count in (500, 5000):
        print(lab.run(MANY_FILES.format(count=count)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, help="a built site (default: a fresh build)")
    parser.add_argument("--browser", choices=["chromium", "firefox"], default="chromium")
    parser.add_argument("--backend", choices=["cpu", "webgpu"], default="cpu")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        site = args.site or Path(scratch, "site")
        if not args.site:
            build(site)
        with Lab(playwright, Host(site).url, Path(scratch, "profile"), browser=args.browser) as lab:
            measure(lab, args.backend)


if __name__ == "__main__":
    main()
