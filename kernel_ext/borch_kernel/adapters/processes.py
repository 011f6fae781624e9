"""A tab cannot start a process. Its work is not run in turn, since it would then change the notebook's variables."""

import errno
from types import ModuleType
from typing import NoReturn


class NoProcesses(NotImplementedError, OSError):
    """Libraries that can do without processes expect one or the other."""


def refuse(*args: object, **keywords: object) -> NoReturn:
    raise NoProcesses(
        "A browser tab cannot start processes. Call the function directly, or use "
        "multiprocessing.pool.ThreadPool or concurrent.futures.ThreadPoolExecutor, which run their work in turn."
    )


def _refuse_program(*args: object, **keywords: object) -> NoReturn:
    raise OSError(
        errno.ENOTSUP,
        "A browser tab cannot start processes. The notebook's own shell runs python, pip and the common file "
        "commands: use !command, lines = !command, or os.system(command)",
    )


def adapt(module: ModuleType) -> None:
    if module.__name__ == "subprocess":
        module.Popen.__init__ = _refuse_program
    elif module.__name__ == "concurrent.futures.process":
        module.ProcessPoolExecutor.__init__ = refuse
    else:
        module.process.BaseProcess.start = refuse
        for name in ("Manager", "Pipe", "Queue", "JoinableQueue", "SimpleQueue"):
            setattr(module.BaseContext, name, refuse)
