"""The two ways in which tokens spell what is hard to print. Several families of parts have a kind for each."""

from dataclasses import dataclass

from ._components import check_character, chosen

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES_OF = {
    **{chr(byte): byte for byte in _PRINTABLE},
    **{chr(256 + index): byte for index, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))},
}
# What stands for no byte must not pass for one of Latin-1.
_TO_LATIN = {**dict.fromkeys(range(256), 0xFFFD), **str.maketrans(BYTES_OF)}
_FROM_LATIN = {byte: character for character, byte in BYTES_OF.items()}


def spelled(data: bytes) -> str:
    return data.decode("latin-1").translate(_FROM_LATIN)


def bytes_of(token: str) -> bytes:
    """An added token may be spelled plainly."""
    try:
        return token.translate(_TO_LATIN).encode("latin-1")
    except UnicodeEncodeError:
        return token.encode()


@dataclass(eq=False)
class ByteLevelOptions:
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            setattr(self, name, value is None or value)


@dataclass(eq=False)
class MetaspaceOptions:
    replacement: str = "▁"
    prepend_scheme: str = "always"
    split: bool = True

    def __post_init__(self) -> None:
        check_character(self.replacement)
        chosen("prepend_scheme", self.prepend_scheme, ("first", "never", "always"))
