"""Tokens that are added to a model's vocabulary, and are never split."""

from typing import Any


class AddedToken:
    def __init__(
        self,
        content: str | None = None,
        *,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
        **stored: Any,
    ) -> None:
        if not isinstance(content, str | None):
            raise TypeError(f"An AddedToken's content must be a str, not {type(content).__name__}")
        for name in stored:
            print(f"Ignored unknown kwarg option {name}")
        self.content, self.special, self._normalized = content or "", special, normalized
        self.single_word, self.lstrip, self.rstrip = single_word, lstrip, rstrip

    @property
    def normalized(self) -> bool:
        return not self.special if self._normalized is None else self._normalized

    def __getstate__(self) -> dict[str, Any]:
        names = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(AddedToken(**state)))

    def __eq__(self, other: object) -> bool:
        return (
            self.__getstate__() == other.__getstate__() if isinstance(other, AddedToken) else NotImplemented
        )

    def __hash__(self) -> int:
        return hash((self.content,))

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        names = ("rstrip", "lstrip", "single_word", "normalized", "special")
        options = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f'AddedToken("{self.content}", {options})'

    def _copy(self) -> "AddedToken":
        return AddedToken(**self.__getstate__())


def as_added(token: str | AddedToken, special: bool) -> AddedToken:
    """An `AddedToken` that is added as special is itself marked so."""
    if isinstance(token, str):
        return AddedToken(token, special=special)
    if not isinstance(token, AddedToken):
        raise TypeError("Input must be a List[Union[str, AddedToken]]")
    token.special |= special
    return token._copy()
