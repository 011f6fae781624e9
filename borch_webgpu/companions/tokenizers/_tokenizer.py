"""The parts, put together."""

import copy
import itertools
import json
import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from torch import _site
from torch._fetch import fetch

from ._added import AddedToken, as_added
from ._components import Config, Edited
from ._encoding import TYPE, WIDTH, Encoding, unsigned
from ._engine import call, is_text, pipeline, text_of, to_json
from ._lengths import Padding, Truncation
from .decoders import Decoder
from .models import BPE, File, Model, as_rust_reads, write_text
from .normalizers import Normalizer
from .pre_tokenizers import PreTokenizer
from .processors import PostProcessor

Input = str | list[str]
"""A text, or its words."""

_FAMILIES: dict[str, Any] = {
    "normalizer": Normalizer,
    "pre_tokenizer": PreTokenizer,
    "post_processor": PostProcessor,
    "decoder": Decoder,
    "model": Model,
}
_HUB = "https://huggingface.co"
# Stop is heard between two calls of the engine.
_TEXTS_A_CALL = 256


def _in_calls(texts: Iterable[Any]) -> Iterator[str]:
    waiting = iter(texts)
    while some := list(itertools.islice(waiting, _TEXTS_A_CALL)):
        yield to_json(some)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _are_words(value: Any) -> bool:
    return _is_list(value) and all(map(is_text, value))


def _words_of(value: Any) -> list[str]:
    if not _are_words(value):
        raise TypeError("PreTokenizedInputSequence must be Union[List[str], Tuple[str]]")
    return list(value)


def _sequences_of(item: Any, is_pretokenized: bool) -> list[Input]:
    """An item of a batch is one sequence, or a pair."""
    is_one, checked = (_are_words, _words_of) if is_pretokenized else (is_text, text_of)
    if is_one(item):
        return [list(item) if is_pretokenized else item]
    if _is_list(item) and len(item) == 2:
        return [checked(one) for one in item]
    kind = "PreTokenized" if is_pretokenized else "Text"
    raise TypeError(
        f"{kind}EncodeInput must be Union[{kind}InputSequence, Tuple[InputSequence, InputSequence]]"
    )


class Tokenizer(Edited):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.normalizer: Normalizer | None = None
        self.pre_tokenizer: PreTokenizer | None = None
        self.post_processor: PostProcessor | None = None
        self.decoder: Decoder | None = None
        self.encode_special_tokens = False
        self._added: dict[int, AddedToken] = {}
        self._added_ids: dict[str, int] = {}
        self._special: set[str] = set()
        self._truncation: Truncation | None = None
        self._padding: Padding | None = None
        self._derived: dict[str, Any] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FAMILIES and not (
            isinstance(value, _FAMILIES[name]) or (value is None and name != "model")
        ):
            raise TypeError(
                f"A tokenizer's {name} must be a {_FAMILIES[name].__name__}, not {type(value).__name__}"
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"Tokenizer({', '.join(f'{name}={getattr(self, name)}' for name in _FAMILIES)})"

    @staticmethod
    def from_str(json_text: str | bytes) -> "Tokenizer":
        try:
            return Tokenizer._load(json.loads(json_text, parse_float=as_rust_reads))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"missing field {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"This is not a tokenizer's JSON: {cause}") from None

    from_buffer = from_str

    @staticmethod
    def from_file(path: File) -> "Tokenizer":
        return Tokenizer.from_str(Path(path).read_bytes())

    @staticmethod
    def from_pretrained(identifier: str, revision: str = "main", token: str | None = None) -> "Tokenizer":
        route = f"/{identifier}/resolve/{quote(revision, safe='')}/tokenizer.json"
        # The site lists its copies under the Hub's own address. A token is for the mirror, if one is named.
        hub = _HUB if _site.has(_HUB + route) else os.environ.get("HF_ENDPOINT", _HUB)
        address = hub.rstrip("/") + route
        with fetch(address, headers=[("Authorization", f"Bearer {token}")] if token else []) as response:
            if response.status != 200:
                raise OSError(f"Could not fetch {address}: HTTP status {response.status}")
            return Tokenizer.from_str(response.read())

    @staticmethod
    def _load(config: Config) -> "Tokenizer":
        if config.get("version", "1.0") != "1.0":
            raise ValueError(f"Unknown tokenizer version '{config['version']}'")
        tokenizer = Tokenizer(Model._load(config["model"]))
        for name in _FAMILIES.keys() - {"model"}:
            setattr(tokenizer, name, _FAMILIES[name]._load(config[name]) if config.get(name) else None)
        tokenizer._truncation = Truncation.load(config["truncation"]) if config.get("truncation") else None
        tokenizer._padding = Padding.load(config["padding"]) if config.get("padding") else None
        stored = config.get("added_tokens", ())
        tokenizer.add_tokens([AddedToken(**{key: one[key] for key in one if key != "id"}) for one in stored])
        return tokenizer

    def _config_of(self, *names: str) -> Config:
        parts = {name: getattr(self, name) for name in names}
        return {
            "added_tokens": [{"id": id, **token.__getstate__()} for id, token in sorted(self._added.items())],
            **{name: None if part is None else part._config() for name, part in parts.items()},
        }

    def to_str(self, pretty: bool = False) -> str:
        config = {
            "version": "1.0",
            "truncation": self._truncation and self._truncation.config(),
            "padding": self._padding and self._padding.config(),
            **self._config_of(*_FAMILIES),
        }
        return json.dumps(config, ensure_ascii=False, indent=2) if pretty else to_json(config)

    def save(self, path: File, pretty: bool = True) -> None:
        write_text(path, self.to_str(pretty))

    def __getnewargs__(self) -> tuple[Model]:
        return (BPE(),)

    def __getstate__(self) -> bytes:
        return self.to_str().encode()

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(self.from_str(state)))

    def __deepcopy__(self, memo: Any = None) -> "Tokenizer":
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy({**vars(self), "_derived": {}}, memo))
        return twin

    __copy__ = __deepcopy__

    def _current(self) -> dict[str, Any]:
        """What was worked out from the parts since any was last changed."""
        if self._derived.get("edits") != Edited.edits:
            self._derived = {"edits": Edited.edits}
        return self._derived

    def _pipeline(self) -> Any:
        if "pipeline" not in (derived := self._current()):
            config = self._config_of("normalizer", "pre_tokenizer")
            derived["pipeline"] = pipeline(**config, encode_special_tokens=self.encode_special_tokens)
        return derived["pipeline"]

    def _spellings(self) -> dict[int, str]:
        """Those of the added tokens, which read as they are matched."""
        if "spellings" not in (derived := self._current()):
            derived["spellings"] = {
                id: self._pipeline().normalize(one.content)
                if one.normalized and self.normalizer
                else one.content
                for id, one in self._added.items()
            }
        return derived["spellings"]

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        return self._add(tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        return self._add(tokens, special=True)

    def _add(self, given: Iterable[str | AddedToken], special: bool) -> int:
        if isinstance(given, str):
            raise TypeError("Input must be a List[Union[str, AddedToken]]")
        free_ids, changed = itertools.count(max(self.model._size, max(self._added, default=-1) + 1)), 0
        for token in [as_added(one, special) for one in given]:
            id = self.token_to_id(token.content)
            if token.content and (id is None or self._added.get(id) != token):
                id = next(free_ids) if id is None else id
                self._added[id], self._added_ids[token.content] = token, id
                self._special |= {token.content} if token.special else set()
                changed += 1
        self._derived = {}
        return changed

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {id: token._copy() for id, token in sorted(self._added.items())}

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        return self.model._ids | (self._added_ids if with_added_tokens else {})

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        if not with_added_tokens:
            return self.model._size
        return len(self.model._ids) + sum(token not in self.model._ids for token in self._added_ids)

    def token_to_id(self, token: str) -> int | None:
        return self._added_ids.get(text_of(token), self.model.token_to_id(token))

    def id_to_token(self, id: int) -> str | None:
        id = unsigned(id)
        return self._spellings()[id] if id in self._added else self.model.id_to_token(id)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        return self.post_processor.num_special_tokens_to_add(is_pair) if self.post_processor else 0

    @property
    def truncation(self) -> Config | None:
        return dict(vars(self._truncation)) if self._truncation else None

    def enable_truncation(self, max_length: int, **options: Any) -> None:
        """The options are `stride`, `strategy` and `direction`."""
        truncation, special = Truncation(max_length, **options), self.num_special_tokens_to_add(False)
        if 0 <= (room := truncation.max_length - special) < truncation.stride:
            raise ValueError(
                f"tokenizer stride set to {truncation.stride}, which is greater than or equal to its effective max "
                f"length of {room} (= {max_length} original max length - {special} added special tokens), "
            )
        self._truncation = truncation

    def no_truncation(self) -> None:
        self._truncation = None

    @property
    def padding(self) -> Config | None:
        return dict(vars(self._padding)) if self._padding else None

    def enable_padding(self, **options: Any) -> None:
        """The options are `direction`, `pad_id`, `pad_type_id`, `pad_token`, `length` and `pad_to_multiple_of`."""
        self._padding = Padding(**options)

    def no_padding(self) -> None:
        self._padding = None

    def encode(
        self, sequence: Any, pair: Any = None, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> Encoding:
        checked = _words_of if is_pretokenized else text_of
        inputs: list[Input] = [checked(sequence)] if pair is None else [checked(sequence), checked(pair)]
        return self._finished([list(self._tokenize(inputs))], add_special_tokens)[0]

    def encode_batch(
        self, input: Any, is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Encoding]:
        if isinstance(input, str):
            raise TypeError("encode_batch takes a list of texts. For one text, use encode.")
        items = [_sequences_of(item, is_pretokenized) for item in input]
        sequences = self._tokenize(itertools.chain.from_iterable(items))
        return self._finished(([next(sequences) for _ in item] for item in items), add_special_tokens)

    encode_batch_fast = encode_batch

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        return self._finished(
            [[one._copy() for one in (encoding, pair) if one is not None]], add_special_tokens
        )[0]

    def _tokenize(self, inputs: Iterable[Input]) -> Iterator[Encoding]:
        for some in _in_calls(inputs):
            answer = call(self._pipeline().encode, self.model._engine, some)
            rows, (spellings, ends) = array("i", answer.rows.to_bytes()), json.loads(answer.described)
            # The engine has no types to give, and lends their column to the spellings.
            tokens = list(map(spellings.__getitem__, rows[TYPE::WIDTH]))
            rows[TYPE::WIDTH] = array("i", [0]) * len(tokens)
            for start, end in itertools.pairwise([0, *ends]):
                yield Encoding(rows[start * WIDTH : end * WIDTH], tokens[start:end])

    def _finished(self, items: Iterable[list[Encoding]], adds: bool) -> list[Encoding]:
        special = [
            self.num_special_tokens_to_add(pair) if adds and self._truncation else 0 for pair in (False, True)
        ]
        encodings = []
        for sequences in items:
            if len(sequences) > 1:
                sequences[1]._set_type(1)
            if self._truncation:
                self._truncation.apply(sequences, special[len(sequences) - 1])
            if self.post_processor:
                encodings.append(self.post_processor._process(sequences, adds))
                continue
            for index, sequence in enumerate(sequences if len(sequences) > 1 else ()):
                sequence.set_sequence_id(index)
            encodings.append(Encoding.merge(sequences, growing_offsets=False))
        if self._padding:
            self._padding.apply(encodings)
        return encodings

    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        added, own = self._spellings(), self.model._tokens
        skipped = self._special if skip_special_tokens else ()
        found = (
            added.get(id) or own.get(id) for id in array("I", ids.tolist() if hasattr(ids, "tolist") else ids)
        )
        tokens = [token for token in found if token is not None and token not in skipped]
        return self.decoder.decode(tokens) if self.decoder else " ".join(tokens)

    def decode_batch(self, sequences: Iterable[Iterable[int]], skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    def train(self, files: Iterable[File], trainer: Any = None) -> None:
        def lines() -> Iterator[str]:
            for path in files:
                with open(path, encoding="utf-8", newline="\n") as file:
                    yield from file

        if isinstance(files, str):
            raise TypeError("train takes a list of files")
        self.train_from_iterator(lines(), trainer)

    def train_from_iterator(
        self, iterator: Iterable[Any], trainer: Any = None, length: int | None = None
    ) -> None:
        """An item is a text, or a batch of them. `length` only sizes the Rust library's progress bar."""
        trainer = trainer or self.model.get_trainer()
        trainer._check(self.model)
        texts = (text_of(text) for item in iterator for text in ([item] if isinstance(item, str) else item))
        words = Counter[str]()
        for some in _in_calls(texts):
            words.update(dict(json.loads(self._pipeline().count(some))))
        trainer._train(self.model, words)
        self.add_special_tokens(trainer.special_tokens)
