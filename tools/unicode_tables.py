"""Asks the Rust library `tokenizers` how it classes each character, and rewrites `borch_ts/tokenizers/unicode.ts`.

Its tables are from older versions of Unicode than a browser's, and pretrained models have learnt those.
usage: python tools/unicode_tables.py
"""

import itertools
from collections.abc import Iterable
from pathlib import Path

from tokenizers import normalizers, pre_tokenizers

TARGET = Path(__file__).parents[1] / "borch_ts/tokenizers/unicode.ts"
CHARACTERS = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
# The marks that sort first and last.
OVERLAY, SUBSCRIPT = "\u0334", "\u0345"


def escaped(point: int) -> str:
    return f"\\u{point:04x}" if point < 0x10000 else f"\\u{{{point:x}}}"


def as_ranges(characters: Iterable[str]) -> str:
    """The inside of a pattern's brackets."""
    points = enumerate(sorted(set(map(ord, characters))))
    runs = ([point for _, point in run] for _, run in itertools.groupby(points, lambda one: one[1] - one[0]))
    return "".join("-".join(map(escaped, sorted({run[0], run[-1]}))) for run in runs)


def removed_by(normalizer: normalizers.Normalizer) -> list[str]:
    return [character for character in CHARACTERS if not normalizer.normalize_str(character)]


def normalized() -> Iterable[str]:
    """What has a decomposition, is part of one, or is sorted among marks."""
    decomposed = normalizers.NFKD().normalize_str
    for character in CHARACTERS:
        if (parts := decomposed(character)) != character:
            yield from character + parts
        elif decomposed(text := SUBSCRIPT + character + OVERLAY) != text:
            yield character


def main() -> None:
    words = pre_tokenizers.Punctuation().pre_tokenize_str
    tables = {
        "CONTROL": removed_by(normalizers.BertNormalizer(True, False, False, False)),
        "NONSPACING": removed_by(normalizers.BertNormalizer(False, False, True, False)),
        "MARK": removed_by(normalizers.StripAccents()),
        "PUNCTUATION": [character for character in CHARACTERS if len(words(f"a{character}")) > 1],
        "NORMALIZED": normalized(),
    }
    header = "/** The classes that Rust has. `tools/unicode_tables.py` writes this file. */\n\n"
    lines = (f"export const {name} = String.raw`{as_ranges(table)}`;\n" for name, table in tables.items())
    TARGET.write_text(header + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
