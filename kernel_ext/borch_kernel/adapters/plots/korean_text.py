"""Gives Hangul its glyphs: the site's Korean font is fetched for the first such text, as every font's fallback."""

import functools
import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

from IPython import get_ipython
from matplotlib import _mathtext, font_manager, textpath
from torch import _site

from ...language import say

ON_SITE = "fonts/Pretendard-Regular.ttf"
FONT = Path("/usr/share", ON_SITE)
# Hangul, and the kana, punctuation, units and wide forms that the font also has.
NEEDS_FONT = re.compile("[\u1100-\u11ff\u3000-\u33ff\uac00-\ud7a3\uff00-\uffef]")


@functools.lru_cache(maxsize=1)
def _fetch(cell: int) -> None:
    """Tried once in a cell, since a figure has many pieces of text."""
    try:
        content = _site.read(ON_SITE)
    except OSError as error:
        print(
            say("Korean text is drawn as boxes, for want of its font. {error}", error=error), file=sys.stderr
        )
    else:
        FONT.parent.mkdir(parents=True, exist_ok=True)
        FONT.write_bytes(content)


def _prepared(text: Any) -> Any:
    if text is None or not NEEDS_FONT.search(str(text)):
        return text
    if not FONT.exists():
        _fetch(get_ipython().execution_count)
    # A Mac spells file names in separate letters, which matplotlib would not join into syllables.
    return unicodedata.normalize("NFC", str(text))


def _watch_text(text: Any) -> None:
    set_text, get_text_path = text.Text.set_text, textpath.TextToPath.get_text_path

    @functools.wraps(set_text)
    def set_prepared(self: Any, s: Any) -> None:
        set_text(self, _prepared(s))

    @functools.wraps(get_text_path)
    def path_of_prepared(self: Any, prop: Any, s: str, ismath: Any = False) -> Any:
        return get_text_path(self, prop, _prepared(s), ismath)

    text.Text.set_text, textpath.TextToPath.get_text_path = set_prepared, path_of_prepared


def _add_fallback() -> None:
    find_fonts = font_manager.FontManager._find_fonts_by_props
    # Text with a formula in it picks its glyphs apart, and these fonts are its last resort.
    get_glyph = _mathtext.StixFonts._get_glyph

    def find_with_fallback(
        self: Any, prop: Any, fontext: str = "ttf", *args: Any, **options: Any
    ) -> list[str]:
        fonts = find_fonts(self, prop, fontext, *args, **options)
        return [*fonts, str(FONT)] if fontext == "ttf" and FONT.exists() else fonts

    def get_with_fallback(self: Any, font_name: str, font_class: str, symbol: str) -> tuple[Any, int, bool]:
        if NEEDS_FONT.fullmatch(symbol) and FONT.exists():
            font = font_manager.get_font(FONT)
            if font.get_char_index(ord(symbol)):
                return font, ord(symbol), False
        return get_glyph(self, font_name, font_class, symbol)

    font_manager.FontManager._find_fonts_by_props = find_with_fallback
    _mathtext.StixFonts._get_glyph = get_with_fallback


def adapt(text: Any) -> None:
    _watch_text(text)
    _add_fallback()
