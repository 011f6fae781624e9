"""The drawing layer. Every piece of users' text passes through `text`, which escapes it."""

import base64
import html
import re
import unicodedata
from pathlib import Path
from typing import Any

# One grey that can be read on the light theme and on the dark one.
INK = "#858585"
COLOURS = [
    "#3b82f6",
    "#f97316",
    "#16a34a",
    "#e11d48",
    "#a855f7",
    "#a16207",
    "#ec4899",
    "#64748b",
    "#a3b80c",
    "#06b6d4",
]
TITLE_HEIGHT = 24
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_list(values: Any) -> Any:
    """Nested lists of Python numbers."""
    if hasattr(values, "tolist"):
        return values.tolist()
    return values if isinstance(values, (int, float, str)) else [as_list(item) for item in values]


def text(
    x: float,
    y: float,
    content: object,
    anchor: str = "middle",
    size: int = 11,
    fill: str = INK,
    turn: int = 0,
) -> str:
    safe = html.escape(_NOT_XML.sub("\ufffd", str(content)))
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({turn})"'
    return f'<text {place} text-anchor="{anchor}" font-size="{size}" fill="{fill}">{safe}</text>'


def text_width(content: object, size: int = 11) -> float:
    """A generous guess in pixels, since the font is the reader's. Korean and Chinese characters are square."""
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.62 for c in str(content))


def shifted(x: float, y: float, body: str) -> str:
    return f'<g transform="translate({x} {y})">{body}</g>'


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class Figure:
    """A finished picture."""

    def __init__(self, width: float, height: float, body: str, title: str = "") -> None:
        if title:
            width = max(width, 4 + text_width(title, 13))
            body, height = (
                text(2, 15, title, "start", 13) + shifted(0, TITLE_HEIGHT, body),
                height + TITLE_HEIGHT,
            )
        self.title = title
        self.svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="system-ui, sans-serif">{body}</svg>'
        )

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Figure {self.title!r}>" if self.title else "<Figure>"

    def _repr_html_(self) -> str:
        # Jupyter refuses to show bare SVG in a notebook that it does not trust, such as a downloaded one.
        return f'<img alt="{html.escape(self.title or "figure")}" src="{data_url("image/svg+xml", self.svg.encode())}">'
