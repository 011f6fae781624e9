"""A finished picture, and the values and text in it."""

import base64
import html
import re
import unicodedata
from pathlib import Path
from typing import Any

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Labels are 11 pixels high, and can be read down to 9.
LEAST_SCALE = 9 / 11


def as_list(values: Any) -> Any:
    """Nested lists of Python numbers."""
    if hasattr(values, "tolist"):
        return values.tolist()
    return values if isinstance(values, (int, float, str)) else [as_list(item) for item in values]


def printable(content: object) -> str:
    return _NOT_XML.sub("\ufffd", str(content))


def text_width(content: object, size: int = 11) -> float:
    """A generous guess in pixels, since the font is the reader's. Korean and Chinese characters are square."""
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.62 for c in str(content))


def shortened(label: object, pixels: int) -> str:
    shown = printable(label)[:pixels]
    while len(shown) > 1 and text_width(shown) > pixels:
        shown = f"{shown[:-2]}…"
    return shown


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def heading(title: str) -> str:
    # MathJax passes over this class, and would otherwise set what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html.escape(title)}</div>'


def img(svg: str, description: str, least_width: float = 0) -> str:
    """Jupyter refuses to show bare SVG in a notebook that it does not trust, such as a downloaded one."""
    source = data_url("image/svg+xml", svg.encode())
    return f'<img alt="{html.escape(description)}" style="min-width:{least_width:.0f}px" src="{source}">'


class Figure:
    """A picture that shows itself in a cell. On a narrow screen it scrolls, once its labels can shrink no more."""

    def __init__(self, svg: str, title: str = "", width: float = 0) -> None:
        self.svg, self.title, self.width = svg, printable(title), width

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Figure {self.title!r}>" if self.title else "<Figure>"

    def _repr_html_(self) -> str:
        return img(self.svg, self.title or "figure", self.width * LEAST_SCALE)
