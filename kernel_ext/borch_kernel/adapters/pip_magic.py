"""`%pip` and `%conda` are shell lines."""

import re
import shlex
import sys
from types import ModuleType
from typing import Any

from ..bash import run_bash

_QUOTED_OR_BOUNDED = re.compile(r""""[^"]*"|'[^']*'|(?<!\S)([A-Za-z][^\s'"<>;|&]*[<>]=?\d[^\s'";|&]*)""")


def _run(magics: Any, line: str) -> None:
    magics.shell.user_ns["_exit_code"] = run_bash(line, sys.stdout, sys.stdout)


def pip(magics: Any, line: str) -> None:
    """Runs pip, as in `%pip install einops`."""
    # To a shell, `numpy>=1.2` would send the output to a file.
    _run(
        magics,
        "pip " + _QUOTED_OR_BOUNDED.sub(lambda word: shlex.quote(word[1]) if word[1] else word[0], line),
    )


def conda(magics: Any, line: str) -> None:
    """A browser tab has no conda. Use `%pip`."""
    _run(magics, "conda")


def adapt(module: ModuleType) -> None:
    magics = module.PackagingMagics
    magics.pip = pip
    magics.conda = magics.mamba = magics.micromamba = conda
