"""Finds the system's Chrome, Chromium or Edge, and says how to start it with WebGPU."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import terminal
from .errors import UsageError

ON_PATH = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    *("microsoft-edge", "microsoft-edge-stable", "msedge"),
)
WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
MAC_FOLDERS = ("/Applications", "~/Applications")
MAC_APPS = ("Google Chrome.app", "Chromium.app", "Microsoft Edge.app")
# The first gives a software adapter where there is no GPU.
FLAGS = (
    "--enable-unsafe-webgpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
)


def _usual_places() -> Iterator[str]:
    yield from ON_PATH
    folders = [os.environ[name] for name in WINDOWS_FOLDERS if name in os.environ]
    yield from (str(Path(folder, program)) for program in WINDOWS_PROGRAMS for folder in folders)
    yield from (f"{folder}/{app}" for app in MAC_APPS for folder in MAC_FOLDERS)


def _program_at(place: str) -> str | None:
    """An app on macOS is a folder, with its program inside."""
    app = Path(place)
    program = str(app / "Contents/MacOS" / app.stem) if app.suffix == ".app" else place
    return shutil.which(os.path.expanduser(program))


def find_chromium() -> str:
    # cmd.exe keeps the quotes of `set NAME="..."`.
    named = os.environ.get("BORCH_CHROMIUM", "").strip('"')
    for place in [named] if named else _usual_places():
        if program := _program_at(place):
            return program
    raise UsageError(
        f"BORCH_CHROMIUM names {named}, which is not a program."
        if named
        else "Chrome, Chromium and Edge were not found. Install one (on Debian: apt-get install chromium), "
        "or set BORCH_CHROMIUM to its path."
    )


def launch_options() -> dict[str, Any]:
    """Arguments for Playwright's `launch`. BORCH_CHROMIUM_FLAGS adds flags, such as a GPU host's."""
    return {"executable_path": find_chromium(), "args": [*FLAGS, *terminal.words_in("BORCH_CHROMIUM_FLAGS")]}
