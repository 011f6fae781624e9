"""What the pictures that matplotlib draws have in common. None of them touches pyplot, so none shows twice."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib import font_manager

from .svg import Figure, printable

PIXELS_AN_INCH = 96
SETTINGS = {
    # Text is written as text, so the reader's browser finds a font for any script.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "image.composite_image": False,
}
# Where a desktop has one of these, matplotlib can tell how much room Korean and Chinese labels take.
WIDE_FONTS = ("Malgun Gothic", "AppleGothic", "Noto Sans CJK JP", "NanumGothic")


@contextlib.contextmanager
def paper(width: float, height: float) -> Iterator[Any]:
    """Axes of this many pixels. Whatever is drawn around them adds to the picture's size."""
    installed = font_manager.get_font_names()
    families = ["sans-serif", *(name for name in WIDE_FONTS if name in installed)]
    with matplotlib.rc_context({**SETTINGS, "font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        size = (width / PIXELS_AN_INCH, height / PIXELS_AN_INCH)
        yield matplotlib.figure.Figure(size, layout="none").add_axes((0, 0, 1, 1))


def finished(axes: Any, title: str) -> Figure:
    axes.set_title(printable(title), loc="left")
    svg = io.StringIO()
    axes.figure.savefig(svg, format="svg", dpi=2 * PIXELS_AN_INCH, bbox_inches="tight", pad_inches=0.06)
    points = float(re.findall(r'<svg [^>]*width="([\d.]+)pt"', svg.getvalue())[0])
    return Figure(svg.getvalue(), title, points / 72 * PIXELS_AN_INCH)
