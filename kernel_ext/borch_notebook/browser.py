"""Finds the system's Chromium and says how to start it with WebGPU."""

import os
import shlex
import shutil
from typing import Any

from .errors import UsageError

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
APPLICATIONS = ("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",)
# The first gives a software adapter where there is no GPU.
FLAGS = (
    "--enable-unsafe-webgpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
)


def find_chromium() -> str:
    named = os.environ.get("BORCH_CHROMIUM")
    for candidate in [named] if named else NAMES + APPLICATIONS:
        if path := shutil.which(candidate):
            return path
    raise UsageError(
        f"BORCH_CHROMIUM names {named}, which is not a program."
        if named
        else "Chromium was not found. Install it (on Debian: apt-get install chromium), "
        "or set BORCH_CHROMIUM to the path of Chrome, Chromium or Edge."
    )


def launch_options() -> dict[str, Any]:
    """Arguments for Playwright's `launch`. BORCH_CHROMIUM_FLAGS adds flags, such as a GPU host's."""
    return {
        "executable_path": find_chromium(),
        "args": [*FLAGS, *shlex.split(os.environ.get("BORCH_CHROMIUM_FLAGS", ""))],
    }
