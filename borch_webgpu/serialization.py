"""`torch.save` and `torch.load`, in PyTorch's own format. The work is in `_checkpoints`, loaded when used."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

from ._replacing import replacing

__all__ = ["load", "save"]

_safe_globals: list[Any] = []


def _is_path(f: Any) -> bool:
    return isinstance(f, (str, os.PathLike))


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
    if not _use_new_zipfile_serialization:
        raise NotImplementedError("The format from before PyTorch 1.6 can be read here, but not written")
    with _opened_to_save(os.fspath(f)) if _is_path(f) else contextlib.nullcontext(f) as file:
        writing.write_archive(obj, file, pickle_module, pickle_protocol)


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads what `save` wrote, here or in PyTorch. Tensors arrive on `cpu`, wherever they were saved.

    Unless `weights_only` is False, only tensors, plain data and `add_safe_globals` are accepted, because
    unpickling anything else can run code from the file.
    """
    from ._checkpoints import reading
    from ._pieces import SMALLEST_PIECE

    if str(map_location).startswith("cuda"):
        raise RuntimeError(
            "Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False. "
            "Leave out map_location, or pass 'cpu'."
        )
    if not _is_path(f) and not hasattr(f, "read"):
        raise AttributeError(f"torch.load takes a path or a binary file, not {type(f).__name__}")
    restricted = pickle_module is None if weights_only is None else weights_only
    with open(f, "rb", SMALLEST_PIECE) if _is_path(f) else contextlib.nullcontext(f) as file:
        return reading.read(file, _safe_globals if restricted else None, pickle_module, pickle_load_args)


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
