"""The Python side of the kernel: the stock Pyodide kernel's shell, with what a class needs on top."""

import sys
from typing import Any

from . import archives

# First of all, since most of the time that starting takes goes into the imports below.
archives.install()

import pyodide_kernel  # noqa: E402

# The stock kernel has just put an empty module in the place of the real one, which `torch` imports.
del sys.modules["fcntl"]

from . import adapters, bash, console, display, drive_imports, event_loop, packages, shell, stop  # noqa: E402
from .exiting import finalize  # noqa: E402
from .language import set_language  # noqa: E402
from .stop import interrupt  # noqa: E402

_kernel = pyodide_kernel.kernel_instance


def handle(request: str, *args: Any) -> Any:
    """Serves a request other than running a cell. JavaScript calls this in a way that lets it wait."""
    with stop.stoppable():
        if request == "inspect":
            from .inspection import inspect

            return inspect(*args)
        if not request.startswith("comm_"):
            return getattr(_kernel, request)(*args)
        console.claim_input()
        try:
            getattr(_kernel.comm_manager, request)(None, None, args[0].to_py())
        except (KeyboardInterrupt, SystemExit):
            # Widgets show every other exception themselves.
            _kernel.interpreter.showtraceback()
    try:
        shell.store_files()
    except OSError as error:
        print(error, file=sys.stderr)
    return None


sys.dont_write_bytecode = True
shell.install(pyodide_kernel.ipython_shell)
bash.install()
console.install()
display.install(pyodide_kernel.ipython_shell.display_pub)
stop.install()
event_loop.install()
drive_imports.install()
packages.install()
adapters.install()
