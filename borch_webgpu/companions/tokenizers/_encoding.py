"""The tokens of a text, or of a pair, with where each came from."""

import json
import operator
from array import array
from collections.abc import Iterable
from typing import Any

from ._components import chosen
from ._engine import to_json

Span = tuple[int, int]
DIRECTIONS = ("left", "right")
# Each token is a row of integers, so that cutting and joining take no loop.
ID, START, END, WORD, TYPE = range(WIDTH := 5)
NO_WORD = -1
TEXT, SPECIAL, PADDING = b"\0", b"\1", b"\2"
_IS_SPECIAL = bytes.maketrans(TEXT + SPECIAL + PADDING, b"\0\1\1")
_IS_ATTENDED = bytes.maketrans(TEXT + SPECIAL + PADDING, b"\1\1\0")


class Encoding:
    def __init__(self, rows: Any = None, tokens: list[str] | None = None, kind: bytes = TEXT) -> None:
        self._rows = rows or array("i")
        self._tokens = tokens or []
        self._kinds = kind * len(self._tokens)
        self._overflowing: list[Encoding] = []
        self._sequences: dict[int, Span] = {}

    @classmethod
    def _inserted(
        cls, token: str, id: int, type_id: int, kind: bytes = SPECIAL, count: int = 1
    ) -> "Encoding":
        return cls(array("i", (id, 0, 0, NO_WORD, type_id)) * count, [token] * count, kind)

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        attributes = "ids, type_ids, tokens, offsets, attention_mask, special_tokens_mask, overflowing"
        return f"Encoding(num_tokens={len(self)}, attributes=[{attributes}])"

    @property
    def ids(self) -> list[int]:
        return self._rows[ID::WIDTH].tolist()

    @property
    def tokens(self) -> list[str]:
        return list(self._tokens)

    @property
    def type_ids(self) -> list[int]:
        return self._rows[TYPE::WIDTH].tolist()

    @property
    def offsets(self) -> list[Span]:
        return list(zip(self._rows[START::WIDTH], self._rows[END::WIDTH], strict=True))

    @property
    def word_ids(self) -> list[int | None]:
        return [None if word == NO_WORD else word for word in self._rows[WORD::WIDTH]]

    words = word_ids

    @property
    def special_tokens_mask(self) -> list[int]:
        return list(self._kinds.translate(_IS_SPECIAL))

    @property
    def attention_mask(self) -> list[int]:
        return list(self._kinds.translate(_IS_ATTENDED))

    @property
    def overflowing(self) -> list["Encoding"]:
        return [window._copy() for window in self._overflowing]

    @property
    def n_sequences(self) -> int:
        return len(self._sequences) or 1

    @property
    def sequence_ids(self) -> list[int | None]:
        ids: list[int | None] = [None] * len(self)
        for sequence in range(self.n_sequences):
            tokens = self._tokens_of(sequence)
            ids[tokens.start : tokens.stop] = [sequence] * len(tokens)
        return ids

    def set_sequence_id(self, sequence_id: int) -> None:
        self._sequences[sequence_id] = 0, len(self)

    def _tokens_of(self, sequence: int) -> range:
        return range(*self._sequences.get(sequence, (0, len(self))))

    def token_to_sequence(self, token_index: int) -> int | None:
        if unsigned(token_index) > len(self):
            return None
        holders = (index for index in self._sequences if token_index in self._tokens_of(index))
        return next(holders, None) if self._sequences else 0

    def _row_in_sequence(self, token: int) -> Any:
        is_in_one = self.token_to_sequence(token) is not None
        return self._rows[token * WIDTH : (token + 1) * WIDTH] if is_in_one else None

    def token_to_chars(self, token_index: int) -> Span | None:
        row = self._row_in_sequence(token_index)
        return (row[START], row[END]) if row else None

    def token_to_word(self, token_index: int) -> int | None:
        row = self._row_in_sequence(token_index)
        return row[WORD] if row and row[WORD] != NO_WORD else None

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> Span | None:
        words, found = self._rows[WORD::WIDTH], []
        for token in self._tokens_of(sequence_index):
            if words[token] > unsigned(word_index):
                break
            if words[token] == word_index:
                found.append(token)
        return (found[0], found[-1] + 1) if found else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        tokens = self.word_to_tokens(word_index, sequence_index)
        return tokens and (self._rows[tokens[0] * WIDTH + START], self._rows[(tokens[1] - 1) * WIDTH + END])

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        starts, ends, at = self._rows[START::WIDTH], self._rows[END::WIDTH], unsigned(char_pos)
        return next(
            (token for token in self._tokens_of(sequence_index) if starts[token] <= at < ends[token]), None
        )

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def pad(
        self,
        length: int,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
    ) -> None:
        for window in self._overflowing:
            window.pad(length, direction, pad_id, pad_type_id, pad_token)
        if (count := length - len(self)) > 0:
            padding = self._inserted(pad_token, pad_id, pad_type_id, PADDING, count)
            is_left = chosen("direction", direction, DIRECTIONS) == "left"
            padded = _joined(padding, self) if is_left else _joined(self, padding)
            vars(self).update(vars(padded), _overflowing=self._overflowing)

    def truncate(self, max_length: int, stride: int = 0, direction: str = "right") -> None:
        chosen("direction", direction, DIRECTIONS)
        size = len(self)
        if unsigned(max_length) >= size:
            return
        if max_length == 0:
            windows = [Encoding(), self._copy()]
        elif stride >= max_length:
            raise ValueError(
                f"`stride` must be strictly less than `max_len={max_length}`, which is what the special "
                "tokens and the other sequence leave of `max_length`"
            )
        else:
            starts = range(0, size - stride, max_length - stride)
            spans = [(start, min(start + max_length, size)) for start in starts]
            if direction == "left":
                spans = [(size - end, size - start) for start, end in spans]
            windows = [self._cut(*span) for span in spans]
        vars(self).update(vars(windows[0]), _overflowing=windows[1:])

    @staticmethod
    def merge(encodings: Iterable["Encoding"], growing_offsets: bool = True) -> "Encoding":
        merged = Encoding()
        for encoding in encodings:
            merged = _merged(merged, encoding, growing_offsets)
        return merged

    def _cut(self, start: int, end: int) -> "Encoding":
        part = Encoding(self._rows[start * WIDTH : end * WIDTH], self._tokens[start:end])
        part._kinds = self._kinds[start:end]
        return part

    def _copy(self) -> "Encoding":
        twin = self._cut(0, len(self))
        twin._overflowing, twin._sequences = self.overflowing, dict(self._sequences)
        return twin

    def _set_type(self, type_id: int) -> None:
        self._rows[TYPE::WIDTH] = array("i", [type_id]) * len(self)

    def _state(self) -> dict[str, Any]:
        columns = ("ids", "type_ids", "tokens", "words", "offsets", "special_tokens_mask", "attention_mask")
        return {
            **{name: getattr(self, name) for name in columns},
            "overflowing": [window._state() for window in self._overflowing],
            "sequence_ranges": {
                at: {"start": start, "end": end} for at, (start, end) in self._sequences.items()
            },
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Encoding":
        restored = cls(None, state["tokens"])
        for id, offsets, word, type_id in zip(
            *map(state.get, ("ids", "offsets", "words", "type_ids")), strict=True
        ):
            restored._rows.extend((id, *offsets, NO_WORD if word is None else word, type_id))
        masks = zip(state["special_tokens_mask"], state["attention_mask"], strict=True)
        restored._kinds = b"".join(
            (SPECIAL if special else TEXT) if seen else PADDING for special, seen in masks
        )
        restored._overflowing = list(map(cls._from_state, state["overflowing"]))
        restored._sequences = {
            int(at): (to["start"], to["end"]) for at, to in state["sequence_ranges"].items()
        }
        return restored

    def __getstate__(self) -> bytes:
        return to_json(self._state()).encode()

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(self._from_state(json.loads(state))))


def unsigned(number: Any) -> int:
    number = operator.index(number)
    if number < 0:
        raise OverflowError("can't convert negative int to unsigned")
    return number


def _joined(first: Encoding, second: Encoding) -> Encoding:
    joined = Encoding(first._rows + second._rows, first._tokens + second._tokens)
    joined._kinds, joined._sequences = first._kinds + second._kinds, dict(first._sequences)
    for sequence, (start, end) in second._sequences.items():
        joined._sequences[sequence] = len(first) + start, len(first) + end
    return joined


def _merged(first: Encoding, second: Encoding, growing_offsets: bool) -> Encoding:
    """What overflows is every other combination of a window of each."""
    merged = _joined(first, second)
    if growing_offsets and len(first):
        for row in range(len(first._rows), len(merged._rows), WIDTH):
            for column in (START, END):
                merged._rows[row + column] += first._rows[END - WIDTH]
    if first._overflowing or second._overflowing:
        pairs = [(one, other) for one in first._overflowing for other in (second, *second._overflowing)]
        pairs += [(first, other) for other in second._overflowing]
        merged._overflowing = [_merged(one, other, growing_offsets) for one, other in pairs]
    return merged
