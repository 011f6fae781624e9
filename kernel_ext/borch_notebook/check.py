"""`borch-notebook check`: runs every notebook of a course, and prints a row for each."""

import time
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from . import contents, course_kernel, headless, notebooks
from .errors import UsageError

LONGEST_CAUSE = 300


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _first_cause(browser: headless.Chromium, name: str, path: Path, timeout: float) -> str | None:
    """None if the notebook runs to its end."""
    try:
        notebook = notebooks.read(path)
    except UsageError as error:
        return str(error).replace(str(path), "It", 1)
    kernel = None
    try:
        with browser.kernel(timeout, name.rpartition("/")[0]) as kernel:
            failure = next((reply for reply in kernel.replies(notebook) if reply["status"] != "ok"), None)
        cause = failure and f"{failure['ename']}: {failure['evalue']}".removesuffix(": ")
    except headless.KernelStopped as error:
        cause = str(error)
    return f"cell {kernel.cell_number}: {cause}" if cause and kernel else cause or None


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
        line = " ".join(cause.split())
        shortened = line if len(line) <= LONGEST_CAUSE else f"{line[:LONGEST_CAUSE]}..."
        print(
            f"{name}{' ' * (widest - _width(name))}  {result}  {seconds:>6}  {shortened}".rstrip(), flush=True
        )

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
            cause = _first_cause(browser, name, path, timeout)
            passed += cause is None
            show(name, "FAILED" if cause else "passed", f"{time.monotonic() - began:.0f} s", cause or "")
    print(f"{passed} of {len(lessons)} passed.")
    return passed == len(lessons)
