"""What to say of a program that a tab does not have."""

import os
from typing import Any

from .process import COMMANDS
from .streams import encoded

NOT_FOUND = 127
_INSTEAD = {
    "git": (
        "a browser tab cannot reach a Git server. Fetch single files with wget from raw.githubusercontent.com, "
        "or upload them. Whoever builds the site can ship the repository: borch-notebook build --contents FOLDER"
    ),
    "apt apt-get brew dnf dpkg sudo yum": (
        "a browser tab cannot install or run system programs. For a Python package, use %pip install"
    ),
    "conda mamba micromamba": "a browser tab has no conda environments. Use %pip install",
    "ln": "the browser's storage cannot hold links. Use cp or mv",
    "chmod chown": "the browser's storage has no permissions. Run a script with bash or python",
}


def explain_absence(words: list[str], stderr: Any, terminal: Any) -> int:
    name = words[0]
    if advice := next((text for names, text in _INSTEAD.items() if name in names.split()), None):
        # Such lines are often silenced, as they usually print pages. This must still be seen.
        terminal.write(encoded(f"{name}: {advice}\n"))
    elif name == "nvidia-smi":
        stderr.write(
            b"nvidia-smi: command not found. A tab reaches its GPU through WebGPU, and not CUDA. "
            b"torch.backend() names the one in use.\n"
        )
    elif "/" in name and os.path.isfile(name):
        stderr.write(
            encoded(f"bash: {name}: a file cannot be run by its name. Put bash or python before it\n")
        )
    else:
        offered = " ".join(sorted(filter(str.isalpha, COMMANDS)))
        stderr.write(encoded(f"bash: {name}: command not found. A browser tab has: {offered}\n"))
    return NOT_FOUND
