"""How a text is split into words, which no token crosses."""

import json

from ._components import BEHAVIORS, Chain, Component, Regex, check_character, chosen, refuse_python_components
from ._engine import pipeline, text_of
from ._spelling import BYTES_OF, ByteLevelOptions, MetaspaceOptions


class PreTokenizer(Component):
    pre_tokenize = refuse_python_components

    def pre_tokenize_str(self, sequence: str) -> list[tuple[str, tuple[int, int]]]:
        words = json.loads(pipeline(pre_tokenizer=self._config()).split(text_of(sequence)))
        return [(word, (start, end)) for word, start, end in words]


class BertPreTokenizer(PreTokenizer):
    pass


class ByteLevel(ByteLevelOptions, PreTokenizer):
    @staticmethod
    def alphabet() -> list[str]:
        return list(BYTES_OF)


class CharDelimiterSplit(PreTokenizer):
    delimiter: str

    def __post_init__(self) -> None:
        check_character(self.delimiter)


class Digits(PreTokenizer):
    individual_digits: bool = False


class FixedLength(PreTokenizer):
    length: int = 5


class Metaspace(MetaspaceOptions, PreTokenizer):
    pass


class Punctuation(PreTokenizer):
    behavior: str = "isolated"

    def __post_init__(self) -> None:
        chosen("behavior", self.behavior, BEHAVIORS)


class Sequence(Chain, PreTokenizer):
    pretokenizers: list[PreTokenizer]


class Split(PreTokenizer):
    pattern: str | Regex
    behavior: str
    invert: bool = False

    def __post_init__(self) -> None:
        chosen("behavior", self.behavior, BEHAVIORS)


class UnicodeScripts(PreTokenizer):
    def __post_init__(self) -> None:
        raise NotImplementedError(
            r"UnicodeScripts is not available here. Use Split, with Regex(r'\p{Han}+') or the like."
        )


class Whitespace(PreTokenizer):
    pass


class WhitespaceSplit(PreTokenizer):
    pass
