"""Makes the one interpreter look newly started to a script, and untouched to the notebook afterwards.

Libraries stay imported, so what a script can change in the common ones is put back piece by piece.
"""

import atexit
import builtins
import contextlib
import functools
import gc
import importlib
import logging
import os
import random
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from .paths import same_folder
from .streams import Streams, Terminal, printing_to, text_from

_LIBRARIES = ("/lib/", "/usr/lib/")


@contextlib.contextmanager
def _replaced(owner: Any, **values: Any) -> Iterator[None]:
    attributes = vars(owner)
    before = {name: attributes[name] for name in values if name in attributes}
    try:
        attributes.update(values)
        yield
    finally:
        attributes.update(before)
        for name in values.keys() - before:
            attributes.pop(name, None)


@contextlib.contextmanager
def _setting(read: Callable[[], Any], write: Callable[[Any], object], fresh: Any) -> Iterator[None]:
    before = read()
    try:
        write(fresh)
        yield
    finally:
        write(before)


def _set_environment(values: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(values)


def _is_the_users(module: object) -> bool:
    # Read from its dictionary, since asking a lazy module for an attribute would load it.
    attributes = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    spec = attributes.get("__spec__")
    if spec is None:
        return False
    places = [spec.origin] if spec.has_location else getattr(spec.submodule_search_locations, "_path", [])
    return any(not place.startswith(_LIBRARIES) for place in places)


def _take_user_modules() -> dict[str, ModuleType]:
    names = [
        name for name, module in list(sys.modules.items()) if name == "__main__" or _is_the_users(module)
    ]
    return {name: sys.modules.pop(name) for name in names}


@contextlib.contextmanager
def _own_modules(main: ModuleType) -> Iterator[None]:
    notebooks = _take_user_modules()
    try:
        sys.modules["__main__"] = main
        importlib.invalidate_caches()
        yield
    finally:
        scripts = _take_user_modules()
        sys.modules.update(notebooks)
        # As at a real exit, this closes the files that were left open, and frees the GPU's memory.
        for module in scripts.values():
            for name in [name for name in reversed(vars(module)) if not name.startswith("__")]:
                setattr(module, name, None)
        gc.collect()


@contextlib.contextmanager
def _exit_handlers() -> Iterator[None]:
    """Runs the script's own. A library's is meant for when that library's life ends."""
    register, unregister, handlers = atexit.register, atexit.unregister, []

    def keep(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Callable[..., Any]:
        if sys._getframe(1).f_code.co_filename.startswith(_LIBRARIES):
            return register(function, *args, **keywords)
        handlers.append((function, args, keywords))
        return function

    def drop(function: Callable[..., Any]) -> None:
        handlers[:] = [handler for handler in handlers if handler[0] != function]
        unregister(function)

    try:
        with _replaced(atexit, register=keep, unregister=drop):
            yield
    finally:
        for function, args, keywords in reversed(handlers):
            try:
                function(*args, **keywords)
            except Exception as error:
                print(f"Exception ignored in atexit callback: {error!r}", file=sys.stderr)


def _loggers() -> list[logging.Logger]:
    named = list(logging.root.manager.loggerDict.values())
    return [logging.root, *(logger for logger in named if isinstance(logger, logging.Logger))]


@contextlib.contextmanager
def _own_logging() -> Iterator[None]:
    before = {logger: (list(logger.handlers), logger.level) for logger in _loggers()}
    try:
        logging.root.handlers = []
        logging.root.setLevel(logging.WARNING)
        yield
    finally:
        for logger in _loggers():
            library = sys.modules.get(logger.name.partition(".")[0])
            is_new_library = library and logger.name != "__main__" and not _is_the_users(library)
            if logger in before or not is_new_library:
                logger.handlers, level = before.get(logger, ([], logging.NOTSET))
                logger.setLevel(level)


def _read_line(prompt: object = "") -> str:
    print(prompt, end="")
    if not (line := sys.stdin.readline()):
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def _own_torch(stack: contextlib.ExitStack) -> None:
    import torch
    from torch import _printing

    stack.enter_context(torch.inference_mode(False))
    stack.enter_context(torch.autograd.set_detect_anomaly(False))
    stack.enter_context(torch.random.fork_rng())
    torch.seed()
    stack.enter_context(_setting(torch.get_default_dtype, torch.set_default_dtype, torch.float32))
    stack.enter_context(
        _setting(torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, False)
    )
    stack.enter_context(_replaced(_printing, _options=_printing._Options()))


@contextlib.contextmanager
def _own_numpy_generator() -> Iterator[None]:
    if generator := sys.modules.get("numpy.random"):
        with _setting(generator.get_state, generator.set_state, generator.RandomState().get_state()):
            yield
        return
    try:
        yield
    finally:
        if generator := sys.modules.get("numpy.random"):
            generator.seed()


@contextlib.contextmanager
def _own_figures() -> Iterator[None]:
    """The script starts with no figure, and the notebook keeps its own, its style and its back end."""
    backend, figures, style = os.environ.get("MPLBACKEND", "agg"), {}, {}
    if "matplotlib" in sys.modules:
        pyplot = importlib.import_module("matplotlib.pyplot")
        # A back end adds its own settings when it is first used, and those must not count as the script's.
        pyplot._get_backend_mod()
        backend, style = pyplot.get_backend(), dict.copy(pyplot.rcParams)
        figures = dict(pyplot._pylab_helpers.Gcf.figs)
        pyplot._pylab_helpers.Gcf.figs.clear()
    try:
        yield
    finally:
        if helpers := sys.modules.get("matplotlib._pylab_helpers"):
            helpers.Gcf.destroy_all()
            helpers.Gcf.figs.update(figures)
        if matplotlib := sys.modules.get("matplotlib"):
            if not style:
                matplotlib.rc_file_defaults()
            # Named before it is loaded, since the inline back end hooks into cells only if it is the current one.
            matplotlib.rcParams["backend"] = backend
            if "matplotlib.pyplot" in sys.modules:
                sys.modules["matplotlib.pyplot"].switch_backend(backend)
            dict.update(matplotlib.rcParams, style)


@contextlib.contextmanager
def fresh_interpreter(
    arguments: list[str], home: str, environment: dict[str, str], streams: Streams
) -> Iterator[dict[str, Any]]:
    """Yields the namespace of a new `__main__`, whose imports look in `home` first."""
    main = ModuleType("__main__")
    extra = [os.path.abspath(path) for path in environment.get("PYTHONPATH", "").split(":") if path]
    libraries = [path for path in sys.path if str(path).startswith(_LIBRARIES)]
    ask = input if isinstance(streams.stdin, Terminal) else _read_line
    with contextlib.ExitStack() as stack:
        for part in (
            same_folder(),
            printing_to(streams.stdout, streams.stderr),
            _own_figures(),
            _setting(os.environ.copy, _set_environment, environment),
            _replaced(
                sys, argv=list(arguments), path=[home, *extra, *libraries], stdin=text_from(streams.stdin)
            ),
            _replaced(os, _exit=sys.exit),
            _replaced(builtins, input=ask, exit=sys.exit, quit=sys.exit),
            _setting(
                functools.partial(signal.getsignal, signal.SIGINT),
                functools.partial(signal.signal, signal.SIGINT),
                signal.default_int_handler,
            ),
            _setting(sys.getrecursionlimit, sys.setrecursionlimit, sys.getrecursionlimit()),
            _setting(random.getstate, random.setstate, random.Random().getstate()),
            warnings.catch_warnings(),
            _own_numpy_generator(),
        ):
            stack.enter_context(part)
        _own_torch(stack)
        with _own_modules(main), _own_logging(), _exit_handlers():
            yield vars(main)
