"""What learns a vocabulary from the counts of words."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ._added import as_added
from ._merging import learn_merges
from .models import BPE, Model, Unigram, WordLevel, WordPiece


@dataclass(kw_only=True, eq=False)
class Trainer:
    _trains: ClassVar[type[Model]]
    vocab_size: int = 30000
    show_progress: bool = True
    """The Rust library draws its bars only in a terminal, so a notebook shows none."""
    special_tokens: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.special_tokens = [as_added(token, special=True) for token in self.special_tokens]

    def _check(self, model: Model) -> None:
        if not isinstance(model, self._trains):
            raise Exception(f"{type(self).__name__} can only train a {self._trains.__name__}")

    def _reserved(self) -> list[str]:
        return list(map(str, self.special_tokens))


@dataclass(kw_only=True, eq=False)
class WordLevelTrainer(Trainer):
    _trains = WordLevel
    min_frequency: int = 0

    def _train(self, model: WordLevel, words: Counter[str]) -> None:
        frequent = sorted((-count, word) for word, count in words.items() if count >= self.min_frequency)
        tokens = self._reserved() + [word for _, word in frequent]
        model._ids = {token: id for id, token in enumerate(tokens[: self.vocab_size])}


@dataclass(kw_only=True, eq=False)
class _MergeTrainer(Trainer):
    min_frequency: int = 0
    limit_alphabet: int | None = None
    initial_alphabet: list[str] = field(default_factory=list)
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_token_length: int | None = None

    def _alphabet(self, words: Counter[str]) -> list[str]:
        counts: dict[str, float] = defaultdict(int)
        for word, count in words.items():
            for character in word:
                counts[character] += count
        counts = {**counts, **{given[0]: float("inf") for given in self.initial_alphabet if given}}
        return sorted(
            sorted(counts, key=lambda character: (-counts[character], character))[: self.limit_alphabet]
        )

    def _learn(self, words: Counter[str]) -> tuple[dict[str, int], list[tuple[str, str]]]:
        ids = {token: id for id, token in enumerate(dict.fromkeys(self._reserved() + self._alphabet(words)))}
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        spelled = [
            [
                (prefix if at else "") + character + (suffix if at == len(word) - 1 else "")
                for at, character in enumerate(word)
                if character in ids
            ]
            for word in words
        ]
        symbols = [[ids.setdefault(symbol, len(ids)) for symbol in word] for word in spelled]
        limits = self.vocab_size, self.min_frequency, self.max_token_length
        return ids, learn_merges(symbols, list(words.values()), ids, prefix, *limits)


@dataclass(kw_only=True, eq=False)
class BpeTrainer(_MergeTrainer):
    _trains = BPE

    def _train(self, model: BPE, words: Counter[str]) -> None:
        model._ids, model._merges = self._learn(words)
        model.continuing_subword_prefix = self.continuing_subword_prefix
        model.end_of_word_suffix = self.end_of_word_suffix


@dataclass(kw_only=True, eq=False)
class WordPieceTrainer(_MergeTrainer):
    _trains = WordPiece
    continuing_subword_prefix: str = "##"

    def _train(self, model: WordPiece, words: Counter[str]) -> None:
        model._ids, _ = self._learn(words)
        model.continuing_subword_prefix = self.continuing_subword_prefix


class UnigramTrainer(Trainer):
    _trains = Unigram

    def __init__(self, **_: Any) -> None:
        raise NotImplementedError(
            "A Unigram model cannot be trained here, though one that was trained on a desktop runs. "
            "BpeTrainer, WordPieceTrainer and WordLevelTrainer work."
        )


KINDS = (BpeTrainer, WordPieceTrainer, WordLevelTrainer, UnigramTrainer)
