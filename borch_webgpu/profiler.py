"""Time by op: on the CPU as ops are called, and on the GPU from the kernels that each dispatched."""

import contextlib
import dataclasses
import enum
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from ._core.forwarding import runtime, snake_case


class ProfilerActivity(enum.Enum):
    """Accepted for compatibility. Both sides are always timed."""

    CPU = 0
    XPU = 1
    CUDA = 2


class ProfilerAction(enum.Enum):
    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


@dataclasses.dataclass
class Event:
    """The totals for one op, in microseconds."""

    key: str
    count: int = 0
    self_cpu_time_total: float = 0.0
    self_device_time_total: float = 0.0
    kernels: int = 0
    cpu_time_total: float = 0.0

    @property
    def device_time_total(self) -> float:
        return self.self_device_time_total


def _duration(microseconds: float) -> str:
    return f"{microseconds / 1000:.3f}ms" if microseconds >= 1000 else f"{microseconds:.1f}us"


def _layout(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "  ".join(
            [
                row[0].ljust(widths[0]),
                *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)),
            ]
        )
        for row in [rule, rows[0], rule, *rows[1:], rule]
    )


class EventList(list[Event]):
    def key_averages(self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0) -> Self:
        return self

    def table(self, sort_by: str | None = None, row_limit: int = 100, **layout: Any) -> str:
        """`sort_by` names a field of `Event`; `cuda` in it means the tab's GPU."""
        field = (sort_by or "self_cpu_time_total").replace("cuda", "device").replace("xpu", "device")
        if not hasattr(Event(""), field):
            raise ValueError(f"cannot sort by {sort_by}: use count, cpu_time_total or device_time_total")
        cpu, gpu = (
            sum(getattr(event, f"self_{side}_time_total") for event in self) for side in ("cpu", "device")
        )
        rows = [
            ["Name", "Self CPU %", "Self CPU", "CPU total", "Self GPU %", "Self GPU", "# of Calls", "Kernels"]
        ]
        for event in sorted(self, key=lambda event: -getattr(event, field))[
            : row_limit if row_limit > 0 else None
        ]:
            own, device = event.self_cpu_time_total, event.self_device_time_total
            times = [
                f"{own / (cpu or 1):.1%}",
                _duration(own),
                _duration(event.cpu_time_total),
                f"{device / (gpu or 1):.1%}",
                _duration(device),
            ]
            rows.append([event.key, *times, str(event.count), str(event.kernels)])
        return (
            f"{_layout(rows)}\nSelf CPU time total: {_duration(cpu)}\nSelf GPU time total: {_duration(gpu)}"
        )


_recording: list["profile"] = []
# In PyTorch all this is in the submodule `torch.profiler.profiler`.
profiler = sys.modules[__name__]


def _default_schedule_fn(step: int) -> ProfilerAction:
    return ProfilerAction.RECORD


class profile:
    """Records the ops run in the block. `key_averages().table()` shows where the time went."""

    def __init__(
        self,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[["profile"], object] | None = None,
        **detail: Any,
    ) -> None:
        """Keywords that ask for more detail (`record_shapes`, `with_stack`, ...) add no columns here."""
        self.schedule, self.on_trace_ready = schedule or _default_schedule_fn, on_trace_ready
        self._events: dict[str, Event] = {}
        self._kernels: list[dict[str, Any]] = []
        self._metadata: dict[str, str] = {}
        self.step_num = 0
        # A schedule may count its calls, as Lightning's does, so it is asked once a step.
        self.current_action = self.schedule(0)

    def _event(self, key: str) -> Event:
        return self._events.setdefault(key, Event(key))

    def start(self) -> None:
        if self.current_action.value < ProfilerAction.RECORD.value or self in _recording:
            return
        if _recording:
            raise RuntimeError("Profiler is already enabled on this thread")
        self._events, self._kernels = {}, []
        _recording.append(self)
        runtime.start_profile()

    def stop(self) -> None:
        if self not in _recording:
            return
        _recording.clear()
        recorded = runtime.stop_profile()
        self._kernels = list(recorded["kernels"])
        for op in recorded["ops"]:
            event = self._event(op["op"] if op["op"][0].isupper() else snake_case(op["op"]))
            event.count, event.self_cpu_time_total = op["calls"], op["microseconds"]
            event.cpu_time_total = op["microseconds"]
        for kernel in self._kernels:
            event = self._event(kernel["op"] if kernel["op"][:1].isupper() else snake_case(kernel["op"]))
            event.kernels += 1
            event.self_device_time_total += kernel["microseconds"]
        if self.on_trace_ready:
            self.on_trace_ready(self)

    def step(self) -> None:
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self.stop()
        self.step_num += 1
        self.current_action = self.schedule(self.step_num)
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def events(self) -> EventList:
        """One for each op, since its calls are not kept apart."""
        return EventList(self._events.values())

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> EventList:
        return self.events()

    def add_metadata(self, key: str, value: str) -> None:
        self._metadata[key] = value

    def kernel_table(self, row_limit: int = 100) -> str:
        """GPU time by kernel rather than by op."""
        times: dict[str, list[float]] = {}
        for kernel in self._kernels:
            times.setdefault(kernel["kernel"], []).append(kernel["microseconds"])
        ranked = sorted(times.items(), key=lambda item: -sum(item[1]))[:row_limit]
        return _layout(
            [
                ["Kernel", "GPU", "Dispatches"],
                *([name, _duration(sum(each)), str(len(each))] for name, each in ranked),
            ]
        )

    def export_chrome_trace(self, path: str) -> None:
        """The GPU's kernels, laid end to end."""
        events, clock = [], 0.0
        for kernel in self._kernels:
            name, duration = f"{kernel['op']}: {kernel['kernel']}", kernel["microseconds"]
            events.append({"name": name, "ph": "X", "ts": clock, "dur": duration, "pid": 0, "tid": 0})
            clock += duration
        with open(path, "w", encoding="utf-8") as file:
            json.dump({**self._metadata, "traceEvents": events}, file)


@contextlib.contextmanager
def record_function(name: str) -> Iterator[None]:
    """Adds a row with the block's whole time."""
    start = time.perf_counter()
    try:
        yield
    finally:
        for recorder in _recording:
            recorder._event(name).count += 1
            recorder._event(name).cpu_time_total += (time.perf_counter() - start) * 1e6


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerAction]:
    def action_at(step: int) -> ProfilerAction:
        cycle, phase = divmod(step - skip_first, wait + warmup + active)
        if cycle < 0 or 0 < repeat <= cycle or phase < wait:
            return ProfilerAction.NONE
        if phase < wait + warmup:
            return ProfilerAction.WARMUP
        return (
            ProfilerAction.RECORD_AND_SAVE if phase == wait + warmup + active - 1 else ProfilerAction.RECORD
        )

    return action_at


def tensorboard_trace_handler(dir_name: str, worker_name: str | None = None) -> Callable[[profile], None]:
    import os

    def save(recorded: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        recorded.export_chrome_trace(
            os.path.join(dir_name, f"{worker_name or 'tab'}.{time.time_ns()}.pt.trace.json")
        )

    return save


def kineto_available() -> bool:
    """Whether `profile` takes a schedule and activities."""
    return True
