"""`torch.save` and `torch.load`, in PyTorch's own format. The work is in `_checkpoints`, loaded when used."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

__all__ = ["load", "save"]

_safe_globals: list[Any] = []


def _is_path(f: Any) -> bool:
    return isinstance(f, (str, os.PathLike))


def _write_file(path: str, data: memoryview) -> None:
    """The old file stays until the new one is whole, in case the disk is full."""
    folder = os.path.dirname(path)
    if folder and not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")
    partial = f"{path}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(partial)
        raise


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
    # One large write: a browser's file system copies the whole file each time that it grows.
    archive = io.BytesIO()
    writing.write_archive(obj, archive, pickle_module, pickle_protocol)
    if _is_path(f):
        _write_file(os.fspath(f), archive.getbuffer())
    else:
        f.write(archive.getbuffer())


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

    if str(map_location).startswith("cuda"):
        raise RuntimeError(
            "Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False. "
            "Leave out map_location, or pass 'cpu'."
        )
    if _is_path(f):
        with open(f, "rb") as file:
            data = file.read()
    elif hasattr(f, "read"):
        data = f.read()
    else:
        raise AttributeError(f"torch.load takes a path or a binary file, not {type(f).__name__}")
    restricted = pickle_module is None if weights_only is None else weights_only
    return reading.read(data, _safe_globals if restricted else None, pickle_module, pickle_load_args)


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
