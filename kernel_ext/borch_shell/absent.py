"""What happens when a script names a program that a tab does not have."""

import os

from .process import COMMANDS, Process, Unsupported, command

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
    "tensorboard": "a browser tab cannot run a server. Use %load_ext tensorboard, then %tensorboard --logdir DIR",
    "ln": "the browser's storage cannot hold links. Use cp or mv",
}
# Nothing depends on what these would have done, so the script goes on.
_DISPENSABLE = {
    "nvidia-smi": (
        "command not found. A tab reaches its GPU through WebGPU, and not CUDA. torch.backend() names the one in use"
    ),
    **dict.fromkeys(
        ("chmod", "chown"), "the browser's storage has no permissions. Run a script with bash or python"
    ),
}


def working_commands() -> set[str]:
    return COMMANDS.keys() - _DISPENSABLE


class Absent(Unsupported):
    """Bash would go on. But after `git clone x; cd x`, the script would work on the student's own folder."""

    status = NOT_FOUND

    def __init__(self, name: str) -> None:
        if advice := next((text for names, text in _INSTEAD.items() if name in names.split()), None):
            super().__init__(f"{name}: {advice}")
        elif "/" in name and os.path.isfile(name):
            super().__init__(f"bash: {name}: a file cannot be run by its name. Put bash or python before it")
        else:
            offered = " ".join(sorted(filter(str.isalpha, working_commands())))
            super().__init__(f"bash: {name}: command not found. A browser tab has: {offered}")


@command(" ".join(_DISPENSABLE), None)
def dispense(process: Process) -> None:
    process.complain(_DISPENSABLE[process.name], NOT_FOUND)
