"""Standard output and input."""

import builtins
import getpass
import io
import sys

import _borch_host as host
from torch._core.bridge import wait


class Stream(io.TextIOBase):
    """The worker gathers what is written and sends it on a timer, so `flush` has nothing to do."""

    encoding = "utf-8"

    def __init__(self, name: str) -> None:
        self.name = name

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        host.write(self.name, text)
        return len(text)


def _ask(prompt: object, hidden: bool) -> str:
    try:
        answer = wait(host.ask(str(prompt), hidden))
    except KeyboardInterrupt:
        host.withdrawInput()
        raise
    if answer is None:
        raise EOFError("EOF when reading a line")
    return str(answer)


def claim_input() -> None:
    """The stock worker puts its own blocking versions in place before every cell."""
    builtins.input = lambda prompt="": _ask(prompt, False)
    getpass.getpass = lambda prompt="Password: ", stream=None: _ask(prompt, True)


def install() -> None:
    sys.stdout, sys.stderr = Stream("stdout"), Stream("stderr")
