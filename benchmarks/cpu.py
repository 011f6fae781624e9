"""Times training steps on the CPU back end beside desktop PyTorch on one thread.

python -m benchmarks.cpu
"""

import sys
from typing import Any

import torch
from cpu_workloads import CPU_WORKLOADS, losses_and_time
from harness import Tab
from playwright.sync_api import sync_playwright

from . import HERE

LOAD = """
import sys, types
for name, source in sources.items():
    sys.modules[name] = types.ModuleType(name)
    exec(source, vars(sys.modules[name]))
"""
USUAL_GAP = 1e-3
# Large dropout masks are not PyTorch's, so the losses agree only as two of its own draws would.
GAPS = {"encoder": 3e-2}


def compare(playwright: Any) -> None:
    """Exits if our losses do not follow PyTorch's, since no time may come from skipped work."""
    threads, tab = torch.get_num_threads(), Tab(playwright, backend="cpu")
    torch.set_num_threads(1)
    try:
        sources = {name: (HERE / f"{name}.py").read_text() for name in ("workloads", "cpu_workloads")}
        tab.run(LOAD, "cpu", sources=sources)
        print("The CPU back end, beside PyTorch on one thread:")
        for name in CPU_WORKLOADS:
            code = f"import cpu_workloads; cpu_workloads.losses_and_time(torch, {name!r})"
            (losses, ours), (expected, theirs) = tab.run(code, "cpu"), losses_and_time(torch, name)
            gap = (torch.tensor(losses) / torch.tensor(expected) - 1).abs().max().item()
            if not gap <= GAPS.get(name, USUAL_GAP):
                sys.exit(f"{name}: our losses {losses} do not follow PyTorch's {expected}")
            times = f"{ours:8.3g} ms  PyTorch {theirs:6.3g} ms  ours/this {ours / theirs:5.2f}"
            print(f"  {name:19}{times}  four losses within {gap:.0e}", flush=True)
    finally:
        torch.set_num_threads(threads)
        tab.close()


if __name__ == "__main__":
    with sync_playwright() as driver:
        compare(driver)
