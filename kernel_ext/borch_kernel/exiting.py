"""What Python does as it exits. After `exit()` the page ends the worker, which would skip all that."""

import atexit
import contextlib
import gc
import io

from . import stop
from .shell import store_files

# A file is closed before the one that it writes to. In the middle are compressed files and the like.
_CLOSING_ORDER: dict[type, int] = {
    io.TextIOWrapper: 0,
    io.BufferedWriter: 2,
    io.BufferedRandom: 2,
    io.FileIO: 3,
}


def finalize() -> None:
    # IPython's own handler drops the user's variables, so that their finalizers run.
    with stop.stoppable():
        atexit._run_exitfuncs()
    gc.collect()
    files = [one for one in gc.get_objects() if issubclass(type(one), io.IOBase)]
    for file in sorted(files, key=lambda one: _CLOSING_ORDER.get(type(one), 1)):
        with contextlib.suppress(Exception):
            file.close()
    store_files()
