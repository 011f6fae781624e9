"""Measurements that run in the tab."""

import time
from collections.abc import Callable
from typing import Any

from workloads import CHECKED_STEPS, WORKLOADS, Workload, measure


def build(torch: Any, name: str, device: str = "cpu") -> Workload:
    torch.manual_seed(0)
    if name in WORKLOADS:
        return WORKLOADS[name](torch, device)
    # These import `torch`, which pyborch's tab does not have.
    import library_workloads
    from models import MODELS

    return (MODELS | library_workloads.WORKLOADS)[name](device)


def first_losses(torch: Any, name: str, device: str = "cpu") -> list[float]:
    work = build(torch, name, device)
    return [work.step(*work.inputs).item() for _ in range(CHECKED_STEPS)]


def eager(torch: Any, name: str, device: str = "cpu") -> dict[str, Any]:
    work = build(torch, name, device)
    return measure(lambda: work.step(*work.inputs).item(), work.units)


def _statistic(name: str) -> int:
    import js

    return getattr(js.borch.statistics(), name, 0)


def counted(statistic: str, action: Callable[[], object]) -> int:
    """How much `action` adds to one of the runtime's counts."""
    before = _statistic(statistic)
    action()
    return _statistic(statistic) - before


def ours(torch: Any, name: str) -> dict[str, Any]:
    """`eager`, with what it took of the GPU."""
    work = build(torch, name)

    def run() -> float:
        return work.step(*work.inputs).item()

    return measure(run, work.units) | {
        "dispatches": counted("dispatches", run),
        "shaders": _statistic("pipelines"),
        "peak_bytes": _statistic("peak_gpu_bytes"),
    }


def peer(name: str, mode: str) -> dict[str, Any]:
    """pyborch in each of its modes. `tuned` is its fastest: captured, fused, planned and autotuned."""
    import js
    from pyodide.ffi import jsnull, run_sync

    import borch_webgpu

    torch: Any = borch_webgpu
    torch.manual_seed(0)
    work = WORKLOADS[name](torch, None)
    if mode == "eager":

        def run() -> float:
            with torch.scope():
                return work.step(*work.inputs).item()

        return measure(run, work.units)
    if mode == "compiled":
        step = torch.compiled(work.step)
        return measure(lambda: step(*work.inputs).item(), work.units)
    device = js.borch.device()
    with torch.capture():
        device.tuneMode = "collect"
        work.step(*work.inputs)
        device.tuneMode = jsnull
    run_sync(device.runTuning())
    with torch.capture() as recording:
        result = work.step(*work.inputs)
    recording.fuse()
    recording.plan()

    def replay() -> float:
        recording.replay()
        return result.item()

    return measure(replay, work.units)


def _microseconds(action: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(20_000):
            action()
        return (time.perf_counter() - start) * 50

    return sorted(once() for _ in range(7))[3]


def overhead(torch: Any) -> tuple[float, float]:
    """Microseconds for a small op, and for a bare call to JavaScript with three integers."""
    from pyodide.code import run_js

    bare, x, y = run_js("(a, b, c) => a"), torch.rand(16), torch.rand(16)
    return _microseconds(lambda: x + y), _microseconds(lambda: bare(1, 2, 3))


def profile(torch: Any, name: str) -> str:
    work = build(torch, name)
    for _ in range(5):
        work.step(*work.inputs).item()
    with torch.profiler.profile() as recorded:
        for _ in range(10):
            work.step(*work.inputs).item()
    averages = recorded.key_averages()
    return f"{averages.table(sort_by='self_device_time_total', row_limit=16)}\n{recorded.kernel_table(row_limit=10)}"
