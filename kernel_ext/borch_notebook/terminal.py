"""Text to and from the terminal and other programs, whose encoding on Windows would be the region's."""

import io
import os
import shlex
import sys

PYTHON_IN_UTF8 = {"PYTHONIOENCODING": "utf-8"}
"""For the environment of a Python whose output is read."""


def use_utf8() -> None:
    """Windows gives a pipe or a file a code page, such as cp1252, which has no "✓" and no Korean."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def quote(word: str) -> str:
    """For pasting into the user's shell. To cmd.exe a single quote is a letter like any other."""
    quoted = shlex.quote(word)
    return f'"{word}"' if sys.platform == "win32" and quoted != word else quoted


def words_in(variable: str) -> list[str]:
    """An environment variable, split as a shell would. On Windows a backslash belongs to a path."""
    text = os.environ.get(variable, "")
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
