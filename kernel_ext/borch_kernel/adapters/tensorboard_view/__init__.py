"""`%load_ext tensorboard` and `%tensorboard`, with charts in the cell where a desktop starts a server."""

import argparse
import os
import shlex
from types import ModuleType
from typing import Any

from IPython.core.error import UsageError
from tensorboard import _writing

from ... import shell

# These say how to serve the page, and there is no server.
_SERVER_OPTIONS = ("--port", "--host", "--load_fast", "--reload_interval", "--samples_per_plugin")


def tensorboard(line: str) -> None:
    """`%tensorboard --logdir DIR` charts the scalars under DIR, and redraws as this kernel logs more."""
    from . import board

    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--logdir", required=True)
    parser.add_argument("--bind_all", action="store_true")
    for option in _SERVER_OPTIONS:
        parser.add_argument(option)
    try:
        logdir = parser.parse_args(shlex.split(line, comments=True)).logdir
    except (argparse.ArgumentError, ValueError) as error:
        raise UsageError(f"{error}. Write it as %tensorboard --logdir DIR") from None
    if "://" in logdir or os.path.isfile(logdir):
        raise UsageError(f"--logdir takes a folder of this tab's files, and {logdir} is not one.")
    board.show(os.path.expanduser(logdir))


def load_ipython_extension(ipython: Any) -> None:
    ipython.register_magic_function(tensorboard)


def adapt(module: ModuleType) -> None:
    vars(module).update(load_ipython_extension=load_ipython_extension)
    shell.before_storing.append(_writing.flush_all)
