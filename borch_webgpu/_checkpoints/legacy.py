"""The format from before PyTorch 1.6."""

import io
import pickle
from collections.abc import Callable
from typing import Any

from .._core.forwarding import runtime
from .._pieces import fill_tensor
from ..storage import STORAGE_TYPES, TypedStorage
from . import names
from .placeholders import Discarded

MAGIC = 0x1950A86A20F9469CFC6C
VERSION = 1001


class _Survey(pickle.Unpickler):
    """Makes the storages that a pickle refers to, and builds nothing else."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, encoding="latin1")
        self.storages: dict[str, TypedStorage] = {}

    def find_class(self, module: str, name: str) -> Any:
        is_storage = module in ("torch", "torch.cuda") and name.endswith("Storage")
        return STORAGE_TYPES.get(name) or names.stand_in(f"torch.{name}") if is_storage else Discarded

    def persistent_load(self, saved_id: tuple[Any, ...]) -> Any:
        if saved_id[0] == "storage" and saved_id[2] not in self.storages:
            _, kind, key, _, count, *_ = saved_id
            self.storages[key] = TypedStorage(runtime.blank((count,), names.dtype_of(kind)))
        return Discarded


def read(file: Any, unpickle: Callable[..., Any]) -> Any:
    """The bytes come after the object, whose parts may need their values, so it is read twice."""
    try:
        for _ in range(3):
            _Survey(file).load()
        start, survey = file.tell(), _Survey(file)
        survey.load()
        for key in _Survey(file).load():
            file.seek(8, io.SEEK_CUR)
            fill_tensor(survey.storages[key]._elements, file.read)
    except EOFError:
        raise RuntimeError("The checkpoint is cut short. Download or save it again.") from None
    end = file.tell()
    file.seek(start)
    obj = unpickle(file, lambda key, dtype, count: survey.storages[key])
    file.seek(end)
    return obj
