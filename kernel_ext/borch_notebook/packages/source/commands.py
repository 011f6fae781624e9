"""Runs the steps of a compilation, with their progress and without their chatter."""

import collections
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import UsageError, note

_SECONDS_A_NOTE = 15
_LINES_SHOWN = 25


def run(
    step: str,
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> None:
    last_lines: collections.deque[str] = collections.deque(maxlen=_LINES_SHOWN)
    due = time.monotonic() + _SECONDS_A_NOTE
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, cwd=cwd, errors="replace", **pipes) as running:  # type: ignore[call-overload]
        for line in running.stdout:
            last_lines.append(line[:300].rstrip())
            if (ninja := re.match(r"\[(\d+)/(\d+)\]", line)) and time.monotonic() >= due:
                due = time.monotonic() + _SECONDS_A_NOTE
                note(f"  {step}: {ninja[1]} of {ninja[2]} files")
    if running.returncode != 0:
        raise UsageError("\n".join([f"Building from source failed at {step}:", *last_lines]))
