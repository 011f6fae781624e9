"""A long session in the real interface. It fails unless GPU memory and Python's heap end flat.

    python -m benchmarks.soak [--only reads|steps|restarts] [--site DIR]

After the restarts, it times the Stop button.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from borch_notebook.build import build
from harness.host import Host
from harness.lab import Lab
from playwright.sync_api import expect, sync_playwright

# Each soak's cell, and how often it runs.
SOAKS = {"reads": ("read(20_000)", 10), "steps": ("train(2_000)", 10), "restarts": ("train(20)", 20)}
# The notebook's history keeps each cell's text, which is a few objects a cell.
SPARE_OBJECTS = 1000

PREPARE = """
import gc, json, time, pyodide_js, torch
from torch import nn

torch.set_backend("webgpu")
model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 10))
optimizer = torch.optim.Adam(model.parameters())

def read(count):
    x = torch.zeros(())
    for expected in range(count):
        assert x.item() == expected
        x = x + 1

def train(count):
    for _ in range(count):
        x = torch.randn(16, 32)
        loss = nn.functional.cross_entropy(model(x), x[:, :10].argmax(dim=1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

def report():
    gc.collect()
    print(json.dumps({
        "tensor bytes": torch.memory()["bytes"],
        "pooled bytes": torch.pooled()["bytes"],
        "heap bytes": pyodide_js._module.HEAPU8.length,
        "Python objects": len(gc.get_objects()),
    }))
"""


def is_flat(lab: Lab, soak: str) -> bool:
    """Compares the state after the last cell with that after the first, which warms up."""
    (source, count), start, states = SOAKS[soak], time.perf_counter(), []
    for _ in range(count):
        if soak == "restarts":
            lab.restart()
            lab.run(PREPARE)
        states.append(json.loads(lab.run(f"{source}; report()")) | {"workers": len(lab.page.workers)})
    first, last = states[0], states[-1]
    changes = ", ".join(f"{name} {first[name]:,} -> {last[name]:,}" for name in first)
    print(f"{soak}: {count} x {source}, {time.perf_counter() - start:.0f} s: {changes}", flush=True)
    return all(last[name] <= first[name] + SPARE_OBJECTS * (name == "Python objects") for name in first)


def time_stop(lab: Lab) -> None:
    for source in ("train(10**9)", "time.sleep(600)", "while True: pass"):
        cell = lab.start(f"print('begun')\n{source}")
        expect(cell.locator(".jp-OutputArea")).to_contain_text("begun")
        lab.page.wait_for_timeout(1000)
        start = time.perf_counter()
        lab.stop()
        lab.page.wait_for_function(
            "cell => cell.textContent.includes('KeyboardInterrupt')", arg=cell.element_handle(), polling=10
        )
        print(f"Stop in `{source}`: {time.perf_counter() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--site", type=Path, help="a built site (default: a fresh build)")
    parser.add_argument("--only", choices=SOAKS)
    args = parser.parse_args()
    chosen = [args.only] if args.only else list(SOAKS)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        site = args.site or Path(scratch, "site")
        if not args.site:
            build(site)
        host = Host(site)
        with Lab(playwright, host.url, Path(scratch, "profile")) as lab:
            print(lab.open().run(f"{PREPARE}\nprint(torch.backend())"))
            flat = [is_flat(lab, name) for name in chosen]
            if "restarts" in chosen:
                time_stop(lab)
    sys.exit(None if all(flat) else "Memory did not stay flat.")


if __name__ == "__main__":
    main()
