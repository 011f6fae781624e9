"""`borch-notebook check`: runs every notebook of a course, and prints a row for each."""

import time
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import contents, course_kernel, headless, notebooks
from .errors import UsageError

LONGEST_CAUSE, LONGEST_LINE = 300, 80


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _shortened(text: str, most: int = LONGEST_CAUSE) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[:most]}..."


def _failed_lines(reply: headless.Reply) -> Iterator[str]:
    for one in reply["payload"]:
        if one["source"] == "failed_line":
            line = _shortened(one["line"], LONGEST_LINE)
            yield f"`{line}` exited with {one['status']}: {one['said']}".removesuffix(": ")


def _error(reply: headless.Reply) -> str | None:
    """A widget shows its callback's error and lets the cell go on, but the lesson is broken all the same."""
    shown = (one for one in reply["payload"] if one["source"] == "widget_error")
    error = next(shown, None) if reply["status"] == "ok" else reply
    return None if error is None else f"{error['ename']}: {error['evalue']}".removesuffix(": ")


def _outcome(browser: headless.Chromium, name: str, path: Path, timeout: float) -> tuple[bool, list[str]]:
    """Whether the notebook runs to its end. Then the first shell line that failed, and what stopped it."""
    try:
        notebook = notebooks.read(path)
    except UsageError as error:
        return False, [str(error).replace(str(path), "It", 1)]
    kernel, stop, lines = None, None, []
    try:
        with browser.kernel(timeout, name.rpartition("/")[0]) as kernel:
            kernel.call("failed_lines", "report")
            for reply in kernel.replies(notebook):
                lines += [f"cell {kernel.cell_number}: {line}" for line in _failed_lines(reply)]
                if stop := _error(reply):
                    break
    except headless.KernelStopped as error:
        stop = str(error)
    if stop is None:
        return True, lines[:1]
    return False, [
        *lines[:1],
        f"cell {kernel.cell_number}: {stop}" if kernel and kernel.cell_number else stop,
    ]


def check(
    folder: Path,
    site: Path | None,
    extras: Sequence[str],
    pyodide_dist: str | None,
    no_internet: bool,
    backend: str,
    timeout: float,
) -> bool:
    """Says whether all passed. `timeout` is for each notebook."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. To try one notebook, use `borch-notebook run`.")
    course = contents.gather([folder])
    lessons = contents.notebooks_in(course)
    if not lessons:
        raise UsageError(f"{folder} holds no notebook.")
    widest = max(map(_width, ["Notebook", *lessons]))

    def show(name: str, result: str, seconds: str, cause: str) -> None:
        print(f"{name}{' ' * (widest - _width(name))}  {result}  {seconds:>6}  {cause}".rstrip(), flush=True)

    def write(scratch: Path) -> None:
        course_kernel.write(course, scratch, extras, pyodide_dist, no_internet)

    passed = 0
    with (
        headless.kernel_site(site, write) as root,
        headless.chromium(root, folder, course, backend) as browser,
    ):
        show("Notebook", "Result", "Time", "First cause")
        for name, path in lessons.items():
            began = time.monotonic()
            has_passed, causes = _outcome(browser, name, path, timeout)
            passed += has_passed
            seconds = f"{time.monotonic() - began:.0f} s"
            show(name, "passed" if has_passed else "FAILED", seconds, "; then ".join(map(_shortened, causes)))
    print(f"{passed} of {len(lessons)} passed.")
    return passed == len(lessons)
