"""What puts special tokens around a sequence or a pair."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from ._components import Chain, Component, Config
from ._encoding import END, START, WIDTH, Encoding
from ._spelling import ByteLevelOptions

Special = tuple[str, int]
# Unicode's white space, and the byte-level spelling of a space.
_BLANK = "Ġ \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class PostProcessor(Component):
    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return len(self.process(Encoding(), Encoding() if is_pair else None))

    def process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        return self._process([one._copy() for one in (encoding, pair) if one is not None], add_special_tokens)

    def _process(self, sequences: list[Encoding], adds: bool) -> Encoding:
        for index, sequence in enumerate(sequences):
            sequence._set_type(index)
            for window in (sequence, *sequence._overflowing):
                window.set_sequence_id(index)
        return Encoding.merge(self._arrange(sequences, adds), growing_offsets=False)

    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        """The pieces of the result, in order. It may change `sequences`."""
        raise NotImplementedError


@functools.lru_cache(100_000)
def _blanks_around(token: str) -> tuple[int, int]:
    return len(token) - len(token.lstrip(_BLANK)), len(token) - len(token.rstrip(_BLANK))


def _trim_offsets(sequence: Encoding, has_prefix_space: bool) -> None:
    for window in (sequence, *sequence._overflowing):
        rows = window._rows
        for row, (before, after) in zip(
            range(0, len(rows), WIDTH), map(_blanks_around, window._tokens), strict=True
        ):
            if before:
                start = rows[row + START]
                # A space that was put in front of the text has no width to trim.
                if not (has_prefix_space and before == 1 and 0 in (row, start)):
                    rows[row + START] = min(start + before, rows[row + END])
            if after and rows[row + END] >= after:
                rows[row + END] = max(rows[row + END] - after, rows[row + START])


def _wrapped(sequence: Encoding, before: Special | None, after: Special, type_id: int) -> Encoding:
    opening = [Encoding._inserted(*before, type_id)] if before else []
    return Encoding.merge([*opening, sequence, Encoding._inserted(*after, type_id)], growing_offsets=False)


class BertProcessing(PostProcessor):
    sep: Special
    cls: Special

    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        if not adds:
            return sequences
        return [
            _wrapped(one, None if at else self.cls, self.sep, min(at, 1)) for at, one in enumerate(sequences)
        ]


class ByteLevel(ByteLevelOptions, PostProcessor):
    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        for index, sequence in enumerate(sequences):
            if self.trim_offsets:
                _trim_offsets(sequence, self.add_prefix_space)
            sequence.set_sequence_id(index)
        return sequences


class RobertaProcessing(PostProcessor):
    sep: Special
    cls: Special
    trim_offsets: bool = True
    add_prefix_space: bool = True

    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        for sequence in sequences:
            if self.trim_offsets:
                _trim_offsets(sequence, self.add_prefix_space)
            for window in (sequence, *sequence._overflowing) if adds else [sequence]:
                window._set_type(0)
        if not adds:
            return sequences
        return [_wrapped(one, self.sep if at else self.cls, self.sep, 0) for at, one in enumerate(sequences)]


class Sequence(Chain, PostProcessor):
    processors: list[PostProcessor]

    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        for processor in self.processors:
            sequences = processor._arrange(sequences, adds)
        return sequences


def _piece(text: str) -> Config:
    """`$A`, `$B:1`, `$1` or `[SEP]:1`, as the file has it."""
    if sequence := re.fullmatch(r"\$(?:([ABab]?)|(\d+))(?::(\d+))?", text):
        return {
            "Sequence": {"id": (sequence[1] or "A").upper(), "type_id": int(sequence[3] or sequence[2] or 0)}
        }
    if special := re.fullmatch(r"(?!\$)([^:]*)(?::(\d+))?", text):
        return {"SpecialToken": {"id": special[1], "type_id": int(special[2] or 0)}}
    raise ValueError(f'Cannot build Piece from string "{text}"')


def _template(given: str | Iterable[Any]) -> list[Config]:
    pieces = given.split(" ") if isinstance(given, str) else given
    return [piece if isinstance(piece, dict) else _piece(piece) for piece in pieces]


def _special(given: Any) -> Config:
    match given:
        case (str(token), int(id)) | (int(id), str(token)):
            return {"id": token, "ids": [id], "tokens": [token]}
        case {"id": name, "ids": ids, "tokens": tokens}:
            if len(ids) != len(tokens):
                raise ValueError("SpecialToken: ids and tokens must be of the same length")
            return {"id": name, "ids": list(ids), "tokens": list(tokens)}
    raise TypeError("Expected Union[Tuple[str, int], Tuple[int, str], dict]")


class TemplateProcessing(PostProcessor):
    single: Any = None
    pair: Any = None
    special_tokens: Any = None

    def __post_init__(self) -> None:
        self.single = _template("$A" if self.single is None else self.single)
        self.pair = _template("$A:0 $B:1" if self.pair is None else self.pair)
        self.special_tokens = dict(
            sorted({one["id"]: one for one in map(_special, self.special_tokens or ())}.items())
        )
        if {piece["Sequence"]["id"] for piece in self.pair if "Sequence" in piece} != {"A", "B"}:
            raise ValueError("Template for `pair` must use both sequences")
        used = {piece["SpecialToken"]["id"] for piece in self.single + self.pair if "SpecialToken" in piece}
        if missing := used - self.special_tokens.keys():
            raise ValueError(f"Missing SpecialToken(s) with id(s) `{', '.join(sorted(missing))}`")

    @classmethod
    def _from_fields(cls, config: Config) -> "TemplateProcessing":
        """A file's templates are taken as they are: some lack a second sequence."""
        loaded = cls()
        vars(loaded).update({key: config[key] for key in cls._keys()})
        return loaded

    def _arrange(self, sequences: list[Encoding], adds: bool) -> list[Encoding]:
        pieces = []
        for piece in _template(self.pair if len(sequences) > 1 else self.single):
            if place := piece.get("Sequence"):
                sequence = sequences[index := "AB".index(place["id"])]
                # A template may use a sequence twice, with two types.
                sequence = sequence._copy() if sequence in pieces else sequence
                sequence._set_type(place["type_id"])
                sequence.set_sequence_id(index)
                pieces.append(sequence)
            elif adds:
                place = piece["SpecialToken"]
                special = self.special_tokens[place["id"]]
                named = zip(special["tokens"], special["ids"], strict=True)
                pieces += [Encoding._inserted(token, id, place["type_id"]) for token, id in named]
        return pieces
