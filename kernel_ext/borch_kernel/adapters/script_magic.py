"""`%%bash`, `%%sh` and `%%script` give the cell to a command of our shell."""

import functools
import io
import shlex
import sys
from subprocess import CalledProcessError
from types import ModuleType
from typing import Any

from IPython.core.error import UsageError

from ..bash import run_bash


def adapt(module: ModuleType) -> None:
    stock = module.ScriptMagics.shebang

    @functools.wraps(stock)
    def shebang(magics: Any, line: str, cell: str) -> None:
        options, words = stock.parser.parse_known_args(shlex.split(line))
        if options.bg:
            raise UsageError("A browser tab cannot run a cell in the background. Leave out --bg.")
        kept = {name: io.StringIO() for name in (options.out, options.err) if name}
        status = run_bash(
            shlex.join(words), kept.get(options.out, sys.stdout), kept.get(options.err, sys.stderr), cell
        )
        magics.shell.user_ns.update({name: text.getvalue() for name, text in kept.items()})
        if status and options.raise_error:
            raise CalledProcessError(status, cell)

    module.ScriptMagics.shebang = shebang
