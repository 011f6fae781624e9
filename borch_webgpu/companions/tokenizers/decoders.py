"""How tokens are joined into text."""

import itertools
import operator
import re
from collections.abc import Iterable
from typing import Any

from ._components import Chain, Component, Regex, check_character
from ._engine import pipeline
from ._spelling import ByteLevelOptions, MetaspaceOptions, bytes_of

_BYTE = re.compile("<0x([0-9A-Fa-f]{2})>")
_TIDIED = {
    **{f" {mark}": mark for mark in ".?!,"},
    " ' ": "'",
    " n't": "n't",
    " 'm": "'m",
    " do not": " don't",
    **{f" {ending}": ending for ending in ("'s", "'ve", "'re")},
}
_UNTIDY = re.compile("|".join(map(re.escape, _TIDIED)))


def _tidied(token: str) -> str:
    if _UNTIDY.search(token):
        for untidy, tidy in _TIDIED.items():
            token = token.replace(untidy, tidy)
    return token


class Decoder(Component):
    def decode(self, tokens: Iterable[str]) -> str:
        return "".join(self._convert(list(tokens)))

    def _convert(self, tokens: list[str]) -> list[str]:
        raise NotImplementedError


class BPEDecoder(Decoder):
    suffix: str = "</w>"

    def _convert(self, tokens: list[str]) -> list[str]:
        return [
            token.replace(self.suffix, " " if at < len(tokens) else "") for at, token in enumerate(tokens, 1)
        ]


class ByteFallback(Decoder):
    def _convert(self, tokens: list[str]) -> list[str]:
        converted: list[str] = []
        for are_bytes, run in itertools.groupby(tokens, lambda token: bool(_BYTE.fullmatch(token))):
            converted += (self._spelled if are_bytes else list)(run)
        return converted

    @staticmethod
    def _spelled(tokens: Iterable[str]) -> list[str]:
        data = bytes(int(token[3:5], 16) for token in tokens)
        try:
            return [data.decode()]
        except UnicodeDecodeError:
            return ["\ufffd"] * len(data)


class ByteLevel(ByteLevelOptions, Decoder):
    def __init__(self, **_: Any) -> None:
        """The file has the pre-tokenizer's options here too, though decoding is the same for all."""

    def _convert(self, tokens: list[str]) -> list[str]:
        return [b"".join(map(bytes_of, tokens)).decode(errors="replace")]


class CTC(Decoder):
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True

    def _convert(self, tokens: list[str]) -> list[str]:
        kept = (token.replace(self.pad_token, "") for token, _ in itertools.groupby(tokens))
        if self.cleanup:
            kept = (_tidied(token).replace(self.word_delimiter_token, " ") for token in kept)
        return list(filter(None, kept))


class Fuse(Decoder):
    def _convert(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]


class Metaspace(MetaspaceOptions, Decoder):
    def _convert(self, tokens: list[str]) -> list[str]:
        first = " " if self.prepend_scheme == "never" else ""
        return [token.replace(self.replacement, " " if at else first) for at, token in enumerate(tokens)]


class Replace(Decoder):
    pattern: str | Regex
    content: str

    def _convert(self, tokens: list[str]) -> list[str]:
        if isinstance(self.pattern, str) and self.pattern:
            return [token.replace(self.pattern, self.content) for token in tokens]
        return list(map(pipeline(normalizer=self._config()).normalize, tokens))


class Sequence(Chain, Decoder):
    decoders: list[Decoder]

    def _convert(self, tokens: list[str]) -> list[str]:
        for decoder in self.decoders:
            tokens = decoder._convert(tokens)
        return tokens


class Strip(Decoder):
    content: str
    start: int
    stop: int

    def __init__(self, content: str = " ", left: int = 0, right: int = 0) -> None:
        check_character(content)
        self.content, self.start, self.stop = content, left, right

    @classmethod
    def _from_fields(cls, config: dict[str, Any]) -> "Strip":
        return cls(config["content"], config["start"], config["stop"])

    def _convert(self, tokens: list[str]) -> list[str]:
        mark = re.escape(self.content)
        ends = re.compile(rf"\A{mark}{{,{self.start}}}|{mark}{{,{self.stop}}}\Z")
        return [ends.sub("", token) for token in tokens]


class WordPiece(Decoder):
    prefix: str = "##"
    cleanup: bool = True

    def _convert(self, tokens: list[str]) -> list[str]:
        prefix = self.prefix
        spaced = [token[len(prefix) :] if token.startswith(prefix) else f" {token}" for token in tokens[1:]]
        return list(map(_tidied, tokens[:1] + spaced)) if self.cleanup else tokens[:1] + spaced


class DecodeStream:
    """Decodes ids as they come. What a token reads as depends on the one before, so that one is kept."""

    def __init__(self, ids: Iterable[int] | None = None, skip_special_tokens: bool | None = False) -> None:
        self._ids = [] if ids is None else list(ids)
        self._skips = bool(skip_special_tokens)
        self._shown, self._shown_ids = "", 0

    def step(self, tokenizer: Any, id: int | Iterable[int]) -> str | None:
        """The text that `id` completes, if any."""
        if self._ids and not self._shown:
            earlier = tokenizer.decode(self._ids, self._skips)
            if not earlier.endswith("\ufffd"):
                self._shown, self._shown_ids = earlier, len(self._ids)
        try:
            self._ids = [*self._ids, operator.index(id)]  # type: ignore[arg-type]
        except TypeError:
            self._ids = [*self._ids, *map(operator.index, id)]  # type: ignore[arg-type]
        text = tokenizer.decode(self._ids, self._skips)
        if len(text.encode()) <= len(self._shown.encode()) or text.endswith("\ufffd"):
            return None
        if not text.startswith(self._shown):
            raise Exception(
                f"Invalid prefix encountered while decoding stream. Token ID: {self._ids[-1]}, "
                f"Expected prefix: '{self._shown}', Actual string: '{text}'"
            )
        added, self._ids = text[len(self._shown) :], self._ids[self._shown_ids :]
        self._shown, self._shown_ids = tokenizer.decode(self._ids, self._skips), len(self._ids)
        return added
