"""What the sources of these tests start with, in the tab and on the desktop."""

# ruff: noqa: F401
import copy
import json
import pickle
import random

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

PLAIN = [
    *"abcdeTHE.,!?'\"-_#0123456789()$%<>/\\     ",
    *["the", " the", "ing", " do not", "'s", "'LL", "hello", " world", "Tokenizers"],
]
ACCENTED = ["é", "é", "ñ", "Å", "ü", "ạ̇", "ạ̇", "́", "İ", "ß", "ΟΔΟΣ", "ﬁ", "①", "½", "²", "Ａ", "～", "™", "…"]
SCRIPTS = [
    "안녕",
    "하세요",
    "한국어",
    "한",
    "ㅋㅋ",
    "中文",
    "日本語",
    "が",
    "ｶﾞ",
    "𠀀",
    "привет",
    "مرحبا",
    "नमस्ते",
    "ไทย",
    "٣",
]
EMOJI = ["😀", "👩\u200d👩\u200d👧", "🇰🇷", "❤️", "👍🏽", "🫠"]
INVISIBLE = [*"\n\t\xa0\x85\u2003\u3000\u200b\ufeff\u2028\0\x1c\x7f\xad\ufffd\ue000", "\n\n", "\r\n", "  "]
# These are newer than some of the Rust library's tables.
RECENT = [*"\u32ff\u07fd\u0890\u2e43\u166d"]
RESERVED = [
    "▁",
    "Ġ",
    "##",
    "[MASK]",
    "[SEP]",
    "[UNK]",
    "<mask>",
    "<s>",
    "</s>",
    "<unk>",
    "<extra_id_0>",
    "<|endoftext|>",
    "<|im_start|>",
    "__proto__",
]
REPEATED = ["-------", "aaaaaaa", "*******", "00000", "x" * 101]
ATOMS = PLAIN + ACCENTED + SCRIPTS + EMOJI + INVISIBLE + RECENT + RESERVED + REPEATED


def texts(count, seed=0):
    """Every atom, and then `count` mixtures."""
    draw = random.Random(seed)
    mixed = ("".join(draw.choices(ATOMS, k=draw.randint(1, 14))) for _ in range(count))
    return ["", " ", "".join(ATOMS), " ".join(ATOMS), *mixed]


def described(encoding):
    columns = (
        "ids tokens offsets word_ids type_ids attention_mask special_tokens_mask sequence_ids n_sequences"
    )
    overflowing = [described(window) for window in encoding.overflowing]
    return {name: getattr(encoding, name) for name in columns.split()} | {"overflowing": overflowing}


def outcome(function, *arguments, **options):
    """The result, or the type and message of the error."""
    try:
        return function(*arguments, **options)
    except Exception as error:
        return type(error).__name__, str(error)


def tiny():
    """Its tokens are letters, and `?` for the rest."""
    tokenizer = Tokenizer(models.WordLevel({token: id for id, token in enumerate("?abcdeĠ")}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.FixedLength(1)
    return tokenizer
