"""`Dim`, which names a dynamic axis for `torch.onnx.export`. The rest of `torch.export` needs PyTorch's compiler."""

import enum

from ._absent import absent

__all__ = ["Dim"]
__getattr__ = absent(__name__)


class _DimHint(enum.Enum):
    AUTO = enum.auto()
    STATIC = enum.auto()
    DYNAMIC = enum.auto()


class Dim:
    """An axis whose size may be any from `min` to `max`. `Dim.AUTO` is dynamic if the model allows it."""

    AUTO, STATIC, DYNAMIC = _DimHint

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        self.__name__, self.min, self.max = name, min or 0, max
        if max is not None and max <= self.min:
            raise AssertionError(f"Cannot create Dim with inconsistent min={min}, max={max}")

    def __repr__(self) -> str:
        return f"Dim('{self.__name__}', min={self.min}{'' if self.max is None else f', max={self.max}'})"
