"""What is done to a text before it is split."""

from ._components import Chain, Component, Regex, refuse_python_components
from ._engine import pipeline, text_of


class Normalizer(Component):
    normalize = refuse_python_components

    def normalize_str(self, sequence: str) -> str:
        return pipeline(normalizer=self._config()).normalize(text_of(sequence))


class BertNormalizer(Normalizer):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


class ByteLevel(Normalizer):
    pass


class Lowercase(Normalizer):
    pass


class NFC(Normalizer):
    pass


class NFD(Normalizer):
    pass


class NFKC(Normalizer):
    pass


class NFKD(Normalizer):
    pass


class Nmt(Normalizer):
    pass


class Precompiled(Normalizer):
    precompiled_charsmap: bytes

    def __post_init__(self) -> None:
        table = self.precompiled_charsmap
        if not 4 <= int.from_bytes(table[:4], "little") <= len(table) - 4:
            raise Exception(
                "Error while attempting to build Precompiled normalizer: Cannot parse precompiled_charsmap"
            )

    def __repr__(self) -> str:
        return f"Precompiled({len(self.precompiled_charsmap):,} bytes)"


class Prepend(Normalizer):
    prepend: str = "▁"


class Replace(Normalizer):
    pattern: str | Regex
    content: str


class Sequence(Chain, Normalizer):
    normalizers: list[Normalizer]


class Strip(Normalizer):
    _stored_as = {"left": "strip_left", "right": "strip_right"}
    left: bool = True
    right: bool = True


class StripAccents(Normalizer):
    pass
