"""Two tokenizers that come assembled. Each passes on to its `Tokenizer` whatever it does not do itself."""

from collections.abc import Iterable
from typing import Any, Self

from . import decoders, normalizers, pre_tokenizers, processors, trainers
from ._tokenizer import _FAMILIES, Tokenizer
from .models import BPE, File, WordPiece


class BaseTokenizer:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._tokenizer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FAMILIES:
            setattr(self._tokenizer, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(vocabulary_size={self.get_vocab_size()})"

    def normalize(self, sequence: str) -> str:
        return self.normalizer.normalize_str(sequence) if self.normalizer else sequence

    def save_model(self, directory: File, prefix: str | None = None) -> list[str]:
        return self.model.save(directory, prefix)

    def _trainer(self, **options: Any) -> trainers.Trainer:
        raise NotImplementedError

    def train(
        self, files: str | Iterable[File], vocab_size: int = 30000, min_frequency: int = 2, **options: Any
    ) -> None:
        trainer = self._trainer(vocab_size=vocab_size, min_frequency=min_frequency, **options)
        self._tokenizer.train([files] if isinstance(files, str) else files, trainer)

    def train_from_iterator(
        self,
        iterator: Iterable[Any],
        vocab_size: int = 30000,
        min_frequency: int = 2,
        *,
        length: int | None = None,
        **options: Any,
    ) -> None:
        trainer = self._trainer(vocab_size=vocab_size, min_frequency=min_frequency, **options)
        self._tokenizer.train_from_iterator(iterator, trainer, length)


class ByteLevelBPETokenizer(BaseTokenizer):
    """GPT-2's and RoBERTa's."""

    def __init__(
        self,
        vocab: Any = None,
        merges: Any = None,
        add_prefix_space: bool = False,
        lowercase: bool = False,
        dropout: float | None = None,
        unicode_normalizer: str | None = None,
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        trim_offsets: bool = False,
    ) -> None:
        affixes = continuing_subword_prefix or "", end_of_word_suffix or ""
        is_given = vocab is not None and merges is not None
        super().__init__(Tokenizer(BPE(vocab, merges, None, dropout, None, *affixes) if is_given else BPE()))
        steps = [getattr(normalizers, unicode_normalizer.upper())()] if unicode_normalizer else []
        steps += [normalizers.Lowercase()] if lowercase else []
        self.normalizer = normalizers.Sequence(steps) if len(steps) > 1 else next(iter(steps), None)
        self.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space)
        self.post_processor = processors.ByteLevel(trim_offsets=trim_offsets)
        self.decoder = decoders.ByteLevel()

    @classmethod
    def from_file(cls, vocab_filename: File, merges_filename: File, **options: Any) -> Self:
        return cls(*BPE.read_file(vocab_filename, merges_filename), **options)

    def _trainer(self, **options: Any) -> trainers.Trainer:
        return trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)


class BertWordPieceTokenizer(BaseTokenizer):
    def __init__(
        self,
        vocab: Any = None,
        unk_token: Any = "[UNK]",
        sep_token: Any = "[SEP]",
        cls_token: Any = "[CLS]",
        pad_token: Any = "[PAD]",
        mask_token: Any = "[MASK]",
        clean_text: bool = True,
        handle_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        lowercase: bool = True,
        wordpieces_prefix: str = "##",
    ) -> None:
        super().__init__(Tokenizer(WordPiece(vocab, str(unk_token))))
        special = map(str, (unk_token, sep_token, cls_token, pad_token, mask_token))
        self.add_special_tokens([token for token in special if self.token_to_id(token) is not None])
        self.normalizer = normalizers.BertNormalizer(
            clean_text, handle_chinese_chars, strip_accents, lowercase
        )
        self.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self.decoder = decoders.WordPiece(wordpieces_prefix)
        if vocab is not None:
            ends = [(str(token), self.token_to_id(str(token))) for token in (sep_token, cls_token)]
            for token in (token for token, id in ends if id is None):
                raise TypeError(f"{token} not found in the vocabulary")
            self.post_processor = processors.BertProcessing(*ends)

    @classmethod
    def from_file(cls, vocab: File, **options: Any) -> Self:
        return cls(WordPiece.read_file(vocab), **options)

    def _trainer(self, wordpieces_prefix: str = "##", **options: Any) -> trainers.Trainer:
        usual: dict[str, Any] = {
            "limit_alphabet": 1000,
            "special_tokens": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
        }
        return trainers.WordPieceTrainer(continuing_subword_prefix=wordpieces_prefix, **usual | options)
