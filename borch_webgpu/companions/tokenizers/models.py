"""What turns a word into tokens, and holds the vocabulary."""

import functools
import json
import os
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch._replacing import replacing

from ._components import Component, Config
from ._engine import call, engine, text_of, to_json

Vocabulary = dict[str, int]
Merges = list[tuple[str, str]]
File = str | os.PathLike[str]


@dataclass
class Token:
    id: int
    value: str
    offsets: tuple[int, int]

    def as_tuple(self) -> tuple[int, str, tuple[int, int]]:
        return self.id, self.value, self.offsets


def write_text(path: File, text: str) -> str:
    with replacing(path) as file:
        file.write(text.encode())
    return os.fspath(path)


def as_rust_reads(number: str) -> float:
    """It rounds twice, and the last bit of a Unigram score decides between splits that would otherwise tie."""
    whole, _, fraction = number.partition(".")
    is_plain = fraction.isdigit() and len(number) < 22
    return float(whole + fraction) / 10.0 ** len(fraction) if is_plain else float(number)


def _checked(vocab: Any) -> Vocabulary:
    """NumPy's integers become Python's, and any other kind of id raises."""
    ids = dict(vocab or {})
    return dict(zip(ids, array("I", ids.values()), strict=True))


def _lines(path: File) -> list[str]:
    with open(path, encoding="utf-8", newline="\n") as file:
        return [line.removesuffix("\n").removesuffix("\r") for line in file]


def _read_json(path: File) -> Vocabulary:
    return json.loads(Path(path).read_bytes())


def _split_merges(lines: list[str]) -> Merges:
    merges = [tuple(line.split(" ")) for line in lines if not line.startswith("#version")]
    for number, merge in enumerate(merges, 1):
        if len(merge) != 2:
            raise Exception(f"Merges text file invalid at line {number}")
    return merges  # type: ignore[return-value]


class Model(Component):
    """Its vocabulary is never changed in place, so copies share it."""

    _ids: Vocabulary

    def __setattr__(self, name: str, value: Any) -> None:
        for derived in ("_engine", "_tokens"):
            vars(self).pop(derived, None)
        super().__setattr__(name, value)

    def __deepcopy__(self, memo: Any = None) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    __copy__ = __deepcopy__

    @functools.cached_property
    def _engine(self) -> Any:
        if getattr(self, "dropout", None) or getattr(self, "alpha", None):
            raise NotImplementedError(
                "Tokenizing at random is not available here. Leave BPE's `dropout` and Unigram's `alpha` at None."
            )
        return call(engine().CachedModel.new, to_json(self._config()))

    @functools.cached_property
    def _tokens(self) -> dict[int, str]:
        return dict(zip(self._ids.values(), self._ids, strict=True))

    @property
    def _size(self) -> int:
        return len(self._ids)

    def _in_order(self) -> Vocabulary:
        return {token: id for id, token in sorted(self._tokens.items())}

    def _config(self) -> Config:
        return {**super()._config(), "vocab": self._in_order()}

    @classmethod
    def _load(cls, config: Config) -> Self:
        """Old files do not say which kind of model they have."""
        telling = {"merges": "BPE", "max_input_chars_per_word": "WordPiece", "unk_id": "Unigram"}
        kind = next((telling[key] for key in telling if key in config), "WordLevel")
        return super()._load({"type": kind, **config})

    @classmethod
    def _from_fields(cls, config: Config) -> Self:
        return cls(**{key: config[key] for key in (*cls._keys(), "vocab", "merges") if key in config})

    def _files(self) -> dict[str, str]:
        return {"vocab.json": to_json(self._in_order())}

    def save(self, folder: File, prefix: str | None = None) -> list[str]:
        start = "" if prefix is None else f"{prefix}-"
        return [write_text(os.path.join(folder, start + name), text) for name, text in self._files().items()]

    def tokenize(self, sequence: str) -> list[Token]:
        tokens = json.loads(call(self._engine.tokenize, text_of(sequence)))
        return [Token(token["id"], token["value"], (token["start"], token["end"])) for token in tokens]

    def token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def id_to_token(self, id: int) -> str | None:
        return self._tokens.get(id)

    def get_trainer(self) -> Any:
        from . import trainers

        return next(kind for kind in trainers.KINDS if kind._trains is type(self))()


class BPE(Model):
    dropout: float | None
    unk_token: str | None
    continuing_subword_prefix: str | None
    end_of_word_suffix: str | None
    fuse_unk: bool
    byte_fallback: bool
    ignore_merges: bool

    def __init__(
        self,
        vocab: Any = None,
        merges: Any = None,
        cache_capacity: int | None = None,
        dropout: float | None = None,
        unk_token: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        fuse_unk: bool | None = False,
        byte_fallback: bool | None = False,
        ignore_merges: bool | None = False,
    ) -> None:
        if (vocab is None) != (merges is None):
            raise ValueError("`vocab` and `merges` must be both specified")
        if isinstance(vocab, str) != isinstance(merges, str):
            raise ValueError("`vocab` and `merges` must be both be from memory or both filenames")
        if dropout is not None and not 0 <= dropout <= 1:
            raise Exception("Error while initializing BPE: Dropout should be between 0 and 1, inclusive")
        if isinstance(vocab, str):
            vocab, merges = self.read_file(vocab, merges)
        self.dropout, self.unk_token = dropout, unk_token
        self.continuing_subword_prefix, self.end_of_word_suffix = (
            continuing_subword_prefix,
            end_of_word_suffix,
        )
        self.fuse_unk, self.byte_fallback, self.ignore_merges = map(
            bool, (fuse_unk, byte_fallback, ignore_merges)
        )
        self._ids = _checked(vocab)
        self._merges = _split_merges(merges) if merges and isinstance(merges[0], str) else list(merges or ())
        self._check_merges()

    def _check_merges(self) -> None:
        ids, prefix = self._ids, len(self.continuing_subword_prefix or "")
        for left, right in self._merges:
            if not (left in ids and right in ids and left + right[prefix:] in ids):
                missing = next(token for token in (left, right, left + right[prefix:]) if token not in ids)
                raise Exception(f"Error while initializing BPE: Token `{missing}` out of vocabulary")

    @staticmethod
    def read_file(vocab: File, merges: File) -> tuple[Vocabulary, Merges]:
        return _read_json(vocab), _split_merges(_lines(merges))

    @classmethod
    def from_file(cls, vocab: File, merges: File, **options: Any) -> Self:
        return cls(*cls.read_file(vocab, merges), **options)

    def _config(self) -> Config:
        return {**super()._config(), "merges": self._merges}

    def _files(self) -> dict[str, str]:
        merges = "".join(f"{left} {right}\n" for left, right in self._merges)
        return {**super()._files(), "merges.txt": f"#version: 0.2\n{merges}"}


class WordPiece(Model):
    unk_token: str
    continuing_subword_prefix: str
    max_input_chars_per_word: int

    def __init__(
        self,
        vocab: Any = None,
        unk_token: str = "[UNK]",
        max_input_chars_per_word: int = 100,
        continuing_subword_prefix: str = "##",
    ) -> None:
        self.unk_token, self.continuing_subword_prefix = unk_token, continuing_subword_prefix
        self.max_input_chars_per_word = max_input_chars_per_word
        self._ids = _checked(self.read_file(vocab) if isinstance(vocab, str) else vocab)

    @staticmethod
    def read_file(vocab: File) -> Vocabulary:
        return {line.rstrip(): id for id, line in enumerate(_lines(vocab))}

    @classmethod
    def from_file(cls, vocab: File, **options: Any) -> Self:
        return cls(cls.read_file(vocab), **options)

    def _files(self) -> dict[str, str]:
        return {"vocab.txt": "".join(f"{token}\n" for token in self._in_order())}


class WordLevel(Model):
    unk_token: str

    def __init__(self, vocab: Any = None, unk_token: str | None = None) -> None:
        self.unk_token = "<unk>" if unk_token is None else unk_token
        self._ids = _checked(self.read_file(vocab) if isinstance(vocab, str) else vocab)

    read_file = staticmethod(_read_json)

    @classmethod
    def from_file(cls, vocab: File, unk_token: str | None = None) -> Self:
        return cls(cls.read_file(vocab), unk_token)

    def _config(self) -> Config:
        return {"type": "WordLevel", "vocab": self._in_order(), "unk_token": self.unk_token}


class Unigram(Model):
    unk_id: int | None
    byte_fallback: bool

    def __init__(
        self,
        vocab: Any = None,
        unk_id: int | None = None,
        byte_fallback: bool | None = False,
        alpha: float | None = None,
        nbest_size: int | None = None,
    ) -> None:
        if vocab is None:
            vocab, unk_id = [("<unk>", 0.0)], 0
        if unk_id is not None and unk_id >= len(vocab):
            raise Exception("Error while loading Unigram: The `unk_id` is larger than vocabulary size")
        self.unk_id, self.byte_fallback = unk_id, bool(byte_fallback)
        self.alpha, self.nbest_size = alpha, nbest_size
        self._scored = [(token, float(score)) for token, score in vocab]
        self._ids = {token: id for id, (token, _) in enumerate(self._scored)}

    def __deepcopy__(self, memo: Any = None) -> Self:
        """The Rust library copies by way of JSON, which moves the last bit of some scores."""
        twin = super().__deepcopy__()
        twin._scored = [(token, as_rust_reads(repr(score))) for token, score in self._scored]
        return twin

    @functools.cached_property
    def _tokens(self) -> dict[int, str]:
        return {id: token for id, (token, _) in enumerate(self._scored)}

    @property
    def _size(self) -> int:
        return len(self._scored)

    def _config(self) -> Config:
        return {
            "type": "Unigram",
            "unk_id": self.unk_id,
            "vocab": self._scored,
            "byte_fallback": self.byte_fallback,
        }

    def _files(self) -> dict[str, str]:
        return {"unigram.json": json.dumps(self._config(), ensure_ascii=False, indent=2)}


class _Ranked(Model):
    """tiktoken's kind of BPE, which lists no merges: the pair that makes the lowest id is merged first."""

    def __init__(self, vocab: Vocabulary) -> None:
        self._ids = vocab
