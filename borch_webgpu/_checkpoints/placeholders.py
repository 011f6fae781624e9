"""What stands in a loaded checkpoint for a value that cannot exist here, so that the rest of it opens."""

from typing import Any, NoReturn, Self

_OPERATORS = (
    "add radd sub rsub mul rmul truediv rtruediv matmul rmatmul pow neg eq ne lt le gt ge "
    "getitem setitem len iter bool int float index array"
)


class Discarded:
    """Takes whatever a pickle does to an object that nobody will look at."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = add = __init__

    def __getattr__(self, name: str) -> "Discarded":
        return self


class Unloaded:
    """A value from a checkpoint that borch has nothing to hold. Any use raises."""

    _what = "a value"

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        return super().__new__(cls)

    @classmethod
    def of(cls, what: str) -> Self:
        made = cls()
        made._what = what
        return made

    def __setstate__(self, state: Any) -> None:
        """There is nothing to restore."""

    def __repr__(self) -> str:
        return f"<not loaded: {self._what}>"

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(
            f"The checkpoint held {self._what} here, which borch does not have. "
            "Convert it to a plain tensor in desktop PyTorch, and save it again."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> NoReturn:
        values = [*args, *(kwargs or {}).values()]
        next((value for value in values if isinstance(value, cls)), cls())._refuse()

    __reduce_ex__ = _refuse


for _name in _OPERATORS.split():
    setattr(Unloaded, f"__{_name}__", Unloaded._refuse)
