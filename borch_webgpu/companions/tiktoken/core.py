"""Byte-pair encoding in which a token's id is also its rank."""

import functools
import re
from array import array
from collections.abc import Collection, Iterable, Set
from typing import Any, Literal

from tokenizers import Regex, Tokenizer, pre_tokenizers
from tokenizers._spelling import spelled
from tokenizers.models import _Ranked

Allowed = Literal["all"] | Set[str]
Disallowed = Literal["all"] | Collection[str]


@functools.lru_cache
def _any_of(tokens: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(tokens, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")


def _in_oniguruma(pattern: str) -> str:
    """There `^` and `$` are the ends of a line, and `{1,3}+` repeats instead of keeping what it took."""
    atom = r"\\[pP]\{\w+\}|\\.|\[(?:\\.|[^\]\\])*\]|."

    def translated(match: re.Match[str]) -> str:
        if match[2]:
            return f"(?:{match[1]}{{{match[3]}}}|{match[1]}{{{match[2]},{match[3]}}}(?!{match[1]}))"
        return {"^": r"\A", "$": r"\z"}.get(match[1], match[1])

    return re.sub(rf"({atom})(?:\{{(\d+),(\d+)\}}\+)?", translated, pattern, flags=re.DOTALL)


def _whole_characters(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"expected a str to encode, not {type(text).__name__}")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Encoding:
    """`num_threads` is accepted wherever tiktoken has it. It changes no result, and a tab has one thread."""

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        self.name, self._pat_str = name, pat_str
        self._mergeable_ranks, self._special_tokens = mergeable_ranks, special_tokens
        self._bytes = {id: token for token, id in mergeable_ranks.items()}
        self._bytes.update({id: token.encode() for token, id in special_tokens.items()})
        self.max_token_value = max(self._bytes)
        self.special_tokens_set = set(special_tokens)
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == count == self.n_vocab:
            raise AssertionError(
                f"{name} has {count} tokens, up to {self.max_token_value}, not {explicit_n_vocab}"
            )
        self._tokenizer = Tokenizer(_Ranked({spelled(token): id for token, id in mergeable_ranks.items()}))
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_in_oniguruma(pat_str)), "removed", invert=True),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    def __getstate__(self) -> object:
        from .registry import ENCODINGS

        arguments = {
            key: getattr(self, f"_{key}") for key in ("pat_str", "mergeable_ranks", "special_tokens")
        }
        return self.name if ENCODINGS.get(self.name) is self else {"name": self.name, **arguments}

    def __setstate__(self, state: Any) -> None:
        from .registry import get_encoding

        vars(self).update(vars(get_encoding(state) if isinstance(state, str) else Encoding(**state)))

    @property
    def n_vocab(self) -> int:
        return self.max_token_value + 1

    @property
    def eot_token(self) -> int:
        return self._special_tokens["<|endoftext|>"]

    def is_special_token(self, token: int) -> bool:
        return token in self._special_tokens.values()

    def token_byte_values(self) -> list[bytes]:
        return sorted(self._mergeable_ranks)

    def encode(
        self, text: str, *, allowed_special: Allowed = frozenset(), disallowed_special: Disallowed = "all"
    ) -> list[int]:
        return self.encode_batch(
            [text], allowed_special=allowed_special, disallowed_special=disallowed_special
        )[0]

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = frozenset(),
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        allowed = (
            self.special_tokens_set if allowed_special == "all" else self.special_tokens_set & allowed_special
        )
        disallowed = self.special_tokens_set - allowed if disallowed_special == "all" else disallowed_special
        texts = list(map(_whole_characters, text))
        for found in filter(None, map(_any_of(frozenset(disallowed)).search, texts)):
            raise ValueError(
                f"Encountered text corresponding to disallowed special token {found[0]!r}.\n"
                f"To encode it as that token, pass `allowed_special={{{found[0]!r}}}`. "
                "To encode it as ordinary text, pass `disallowed_special=()`."
            )
        # Ordinary text and special tokens take turns.
        divided = list(map(_any_of(frozenset(allowed)).split, texts))
        ordinary = self._tokenizer._tokenize(part for parts in divided for part in parts[::2])
        encoded = [list[int]() for _ in divided]
        for ids, parts in zip(encoded, divided, strict=True):
            for at, part in enumerate(parts):
                ids += [self._special_tokens[part]] if at % 2 else next(ordinary).ids
        return encoded

    def encode_ordinary(self, text: str) -> list[int]:
        return self.encode(text, disallowed_special=())

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int = 8) -> list[list[int]]:
        return self.encode_batch(text, disallowed_special=())

    def encode_to_numpy(self, text: str, **special: Any) -> Any:
        import numpy

        return numpy.array(self.encode(text, **special), numpy.uint32)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        special = {name.encode(): id for name, id in self._special_tokens.items()}
        return self._mergeable_ranks[token] if token in self._mergeable_ranks else special[token]

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode_bytes([token])

    def decode_tokens_bytes(self, tokens: Any) -> list[bytes]:
        try:
            return list(
                map(
                    self._bytes.__getitem__,
                    array("I", tokens.tolist() if hasattr(tokens, "tolist") else tokens),
                )
            )
        except KeyError as error:
            raise KeyError(f"Invalid token for decoding: {error}") from None

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        return b"".join(self.decode_tokens_bytes(tokens))

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        return self.decode_bytes(tokens).decode(errors=errors)

    def decode_batch(
        self, batch: Iterable[Any], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(self, batch: Iterable[Any], *, num_threads: int = 8) -> list[bytes]:
        return list(map(self.decode_bytes, batch))

    def decode_with_offsets(self, tokens: Iterable[int]) -> tuple[str, list[int]]:
        """The text, and for each token the character that its first byte is in."""
        pieces = self.decode_tokens_bytes(tokens)
        offsets, begun = [], 0
        for piece in pieces:
            begins = [byte >> 6 != 0b10 for byte in piece]
            offsets.append(begun if begins[0] else max(begun - 1, 0))
            begun += sum(begins)
        return b"".join(pieces).decode(), offsets
