"""`torch.save` and `torch.load`, in PyTorch's own format. The work is in `_checkpoints`, loaded when used."""

import contextlib
import copyreg
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._core.types import device, layout
from ._replacing import replacing

__all__ = ["load", "save"]

_safe_globals: list[Any] = []
_options = {"compute_crc32": True}


def _is_path(f: Any) -> bool:
    return isinstance(f, (str, os.PathLike))


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def _get_layout(name: str) -> Any:
    """Checkpoints name a layout through this function."""
    found = getattr(sys.modules["torch"], name.removeprefix("torch."), None)
    if not isinstance(found, layout):
        raise KeyError(name)
    return found


copyreg.pickle(layout, lambda value: (_get_layout, (str(value),)))


def _check_folder(path: str) -> None:
    folder = os.path.dirname(path)
    if folder and not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")


def _write_file(path: str, data: memoryview) -> None:
    _check_folder(path)
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def _opened_to_save(path: str) -> Iterator[Any]:
    """PyTorch opens the file in C++, so a bad path is a RuntimeError."""
    _check_folder(path)
    if not os.path.basename(path):
        raise RuntimeError(f"invalid file name: {path}")
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(replacing(path))
        except OSError as error:
            raise RuntimeError(f"{path}: open file failed with strerror: {error.strerror}") from None
        yield file


def save(
    obj: object,
    f: Any,
    pickle_module: Any = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Writes `obj` to a path or a binary file. Tensors that share memory will share it when loaded."""
    from ._checkpoints import writing

    if not _is_path(f) and not hasattr(f, "write"):
        raise AttributeError(
            "expected 'f' to be string, path, or a file-like object with a 'write' attribute"
        )
    write = writing.write_archive if _use_new_zipfile_serialization else writing.write_legacy
    with _opened_to_save(os.fspath(f)) if _is_path(f) else contextlib.nullcontext(f) as file:
        write(obj, file, pickle_module, pickle_protocol)
        if hasattr(file, "flush"):
            file.flush()


def _is_for_meta(map_location: Any, read: Callable[[], Any], location: str) -> bool:
    """Whether a storage's values are unwanted. It refuses a device that there is not."""
    if callable(map_location):
        map_location(read().untyped(), location)
        return False
    wanted = map_location.get(location) if isinstance(map_location, dict) else map_location
    kind = "cpu" if wanted is None else device(wanted).type
    if kind == "cuda":
        raise RuntimeError(
            "Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False. "
            "Leave out map_location, or pass 'cpu'."
        )
    if kind not in ("cpu", "meta"):
        raise RuntimeError(f"There is no '{kind}' device here. Leave out map_location, or pass 'cpu'.")
    return kind == "meta"


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads what `save` wrote, here or in PyTorch. Values arrive on `cpu`, wherever they were saved.

    Unless `weights_only` is False, only tensors, plain data and `add_safe_globals` are accepted, because
    unpickling anything else can run code from the file.
    """
    from ._checkpoints import reading
    from ._pieces import SMALLEST_PIECE

    if weights_only and pickle_module is not None:
        raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")
    if mmap and not _is_path(f):
        raise ValueError("f must be a file path in order to use the mmap argument")
    if not _is_path(f) and not hasattr(f, "read"):
        raise AttributeError(f"torch.load takes a path or a binary file, not {type(f).__name__}")
    if weights_only is None:
        weights_only = pickle_module is None and not _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    allowed = _safe_globals if weights_only or _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD") else None
    is_for_meta = functools.partial(_is_for_meta, map_location)
    with open(f, "rb", SMALLEST_PIECE) if _is_path(f) else contextlib.nullcontext(f) as file:
        return reading.read(file, is_for_meta, allowed, pickle_module, pickle_load_args)


def set_crc32_options(compute_crc32: bool) -> None:
    """Allows `save` to leave out checksums. It writes them all the same, and any reader accepts that."""
    _options["compute_crc32"] = compute_crc32


def get_crc32_options() -> bool:
    return _options["compute_crc32"]


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Lets `load` use these classes and functions. An entry may be a pair of one and its dotted name."""
    _safe_globals.extend(entry for entry in safe_globals if entry not in _safe_globals)


def get_safe_globals() -> list[Any]:
    return list(_safe_globals)


def clear_safe_globals() -> None:
    _safe_globals.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """As `add_safe_globals`, within a block."""
    before = get_safe_globals()
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        _safe_globals[:] = before
