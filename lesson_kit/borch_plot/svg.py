"""A finished picture, and the text in it."""

import base64
import html
import re
import unicodedata
from pathlib import Path

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(content: object) -> str:
    return _NOT_XML.sub("\ufffd", str(content))


def text_width(content: object, size: int = 11) -> float:
    """A generous guess in pixels, since the font is the reader's. Korean and Chinese characters are square."""
    return size * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.62 for c in str(content))


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class Figure:
    """A picture that shows itself in a cell."""

    def __init__(self, svg: str, title: str = "") -> None:
        self.svg, self.title = svg, printable(title)

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.svg, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Figure {self.title!r}>" if self.title else "<Figure>"

    def _repr_html_(self) -> str:
        # Jupyter refuses to show bare SVG in a notebook that it does not trust, such as a downloaded one.
        return f'<img alt="{html.escape(self.title or "figure")}" src="{data_url("image/svg+xml", self.svg.encode())}">'
