"""The encodings that have names. All are made from GPT-2's vocabulary on the Hugging Face Hub."""

import json

from tokenizers._spelling import bytes_of

from .core import Encoding
from .load import read_file_cached

_VOCABULARY = "https://huggingface.co/openai-community/gpt2/resolve/main/vocab.json"
_SHA256 = "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783"
_WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s"
_END = "<|endoftext|>"
_INDENTS = {b" " * length: 50255 + length for length in range(2, 26)}
_INFILLING = {f"<|fim_{part}|>": id for id, part in enumerate(("prefix", "middle", "suffix"), 50281)}
# The ordinary and the special tokens that each has beyond GPT-2's.
_EXTRAS: dict[str, tuple[dict[bytes, int], dict[str, int]]] = {
    "gpt2": ({}, {}),
    "r50k_base": ({}, {}),
    "p50k_base": (_INDENTS, {}),
    "p50k_edit": (_INDENTS, _INFILLING),
}
_ELSEWHERE = ("cl100k_base", "o200k_base", "o200k_harmony")

ENCODINGS: dict[str, Encoding] = {}


def list_encoding_names() -> list[str]:
    return list(_EXTRAS)


def get_encoding(encoding_name: str) -> Encoding:
    if encoding_name in _ELSEWHERE:
        raise NotImplementedError(
            f"tiktoken's {encoding_name} is not available here: there are {', '.join(_EXTRAS)}. If you have its "
            ".tiktoken file, make a tiktoken.Encoding from tiktoken.load.load_tiktoken_bpe(path)."
        )
    if encoding_name not in list_encoding_names():
        raise ValueError(f"Unknown encoding {encoding_name}. There are {', '.join(_EXTRAS)}.")
    if encoding_name not in ENCODINGS:
        ordinary, special = _EXTRAS[encoding_name]
        vocabulary = json.loads(read_file_cached(_VOCABULARY, _SHA256))
        special = {_END: vocabulary.pop(_END), **special}
        ranks = {bytes_of(token): id for token, id in vocabulary.items()} | ordinary
        ENCODINGS[encoding_name] = Encoding(
            encoding_name, pat_str=_WORDS, mergeable_ranks=ranks, special_tokens=special
        )
    return ENCODINGS[encoding_name]
