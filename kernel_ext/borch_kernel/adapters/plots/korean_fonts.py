"""The system fonts that Korean courses ask for stand for the default font, which `korean_text` gives Hangul."""

import functools
import os
import re
from pathlib import PureWindowsPath
from typing import Any

KOREAN_FONT = re.compile(
    r"malgun|nanum|apple ?(sd ?)?(gothic|myungjo)|gulim|batang|dotum|gungsuh|d2coding|pretendard"
    r"|noto ?(sans|serif) ?(cjk|kr)|[가-힣]",
    re.IGNORECASE,
)
SYSTEM_FONT_FOLDER = re.compile(r"(c:/windows|/usr/share|(/system)?/library)/fonts/", re.IGNORECASE)
# From 0 for the very family to 1 for no match, so a font that the user adds under such a name still wins.
STAND_IN_SCORE = 0.9


def _is_absent_system_font(file: Any) -> bool:
    path = PureWindowsPath(os.fsdecode(file))
    return bool(
        SYSTEM_FONT_FOLDER.match(path.as_posix())
        and KOREAN_FONT.match(path.name)
        and not os.path.exists(file)
    )


def adapt(font_manager: Any) -> None:
    manager, properties = font_manager.FontManager, font_manager.FontProperties
    score_family, addfont, set_file = manager.score_family, manager.addfont, properties.set_file

    @functools.wraps(score_family)
    def score_stand_in(self: Any, families: Any, candidate: str) -> float:
        score = score_family(self, families, candidate)
        if score < 1 or candidate != self.defaultFamily["ttf"]:
            return score
        for family in [families] if isinstance(families, str) else families:
            is_generic = family.lower() in font_manager.font_family_aliases
            if any(map(KOREAN_FONT.match, self._expand_aliases(family.lower()) if is_generic else [family])):
                return STAND_IN_SCORE
        return score

    @functools.wraps(addfont)
    def add_unless_absent(self: Any, path: Any) -> None:
        if not _is_absent_system_font(path):
            addfont(self, path)

    @functools.wraps(set_file)
    def set_unless_absent(self: Any, file: Any) -> None:
        set_file(self, None if file and _is_absent_system_font(file) else file)

    manager.score_family, manager.addfont = score_stand_in, add_unless_absent
    properties.set_file = set_unless_absent
