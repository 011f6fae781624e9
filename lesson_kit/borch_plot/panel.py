"""One panel of a live curve, written straight as SVG: matplotlib would take much of the time between redraws."""

import html
import math
from collections.abc import Iterable

from .svg import Figure, printable, text_width

Points = list[tuple[float, float]]

WIDTH, HEIGHT, LEAST_PLOT_HEIGHT = 380, 230, 130
BOTTOM, MARGIN, LEGEND_ROW = 36, 8, 15
# One grey that can be read on the light theme and on the dark one.
INK = "#858585"
COLOURS = "#3b82f6 #f97316 #16a34a #e11d48 #a855f7 #a16207 #ec4899 #64748b #a3b80c #06b6d4".split()  # noqa: SIM905


class Axis:
    """The range of some values, and round ticks in it with their labels."""

    def __init__(self, values: Iterable[float]) -> None:
        known = list(values) or [0.0]
        self.low, self.high = min(known), max(known)
        if math.isclose(self.low, self.high, abs_tol=1e-30):
            margin = abs(self.low) / 10 or 1
            self.low, self.high = self.low - margin, self.high + margin
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        # Enough digits to tell neighbours apart, and to write out any count of steps.
        digits = max(7, math.ceil(math.log10(max(-self.low, self.high) / power)) + 1)
        ticks = (i * step for i in range(math.ceil(self.low / step), math.floor(self.high / step) + 1))
        self.labels = {tick: f"{tick:.{digits}g}" for tick in ticks}
        self.label_width = max(map(text_width, self.labels.values()))

    def place(self, value: float, start: float, end: float) -> float:
        return start + (value - self.low) / (self.high - self.low) * (end - start)


def _text(x: float, y: float, content: str, anchor: str = "middle", size: int = 11, fill: str = INK) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}" fill="{fill}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{html.escape(printable(content))}</text>'


def _legend(names: Iterable[str], left: float, top: float) -> tuple[str, float]:
    """The names in rows, each in its colour, and where the last row ends."""
    body, x, y = "", left, top + LEGEND_ROW
    for i, name in enumerate(names):
        if x > left and x + text_width(name, 12) > WIDTH:
            x, y = left, y + LEGEND_ROW
        body += _text(x, y - 3, name, "start", 12, COLOURS[i % len(COLOURS)])
        x += text_width(name, 12) + 14
    return body, y


def _line(pixels: Points, colour: str, dashed: bool) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)
    dashes = ' stroke-dasharray="6"' if dashed else ""
    line = f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.8"{dashes}/>'
    dots = (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>' for x, y in pixels)
    return line + "".join(dots) if len(pixels) < 30 else line


def panel(series: dict[str, Points], x_label: str, title: str = "") -> Figure:
    lines = [[(x, y) for x, y in line if math.isfinite(x) and math.isfinite(y)] for line in series.values()]
    across, up = (Axis(point[side] for line in lines for point in line) for side in (0, 1))
    left = max(44, up.label_width + MARGIN, across.label_width / 2)
    right = WIDTH - max(14, across.label_width / 2)
    # Above the plot, since a rising or a falling line would cross it in either corner.
    body, below = _legend(series, left, LEGEND_ROW + 2 if title else 0)
    if title:
        body += _text(0, LEGEND_ROW - 3, title, "start", min(13, int(WIDTH / text_width(title, 1))))
    top = below + MARGIN
    height = max(HEIGHT, top + LEAST_PLOT_HEIGHT + BOTTOM)
    bottom = height - BOTTOM

    for tick, label in up.labels.items():
        y = up.place(tick, bottom, top)
        body += f'<path d="M{left:.1f} {y:.1f}H{right:.1f}" stroke="{INK}" opacity=".25"/>'
        body += _text(left - 6, y + 4, label, "end")
    every = math.ceil(len(across.labels) * (across.label_width + 4) / (right - left))
    for tick, label in list(across.labels.items())[::every]:
        body += _text(across.place(tick, left, right), bottom + 16, label)
    body += _text((left + right) / 2, height - 4, x_label)

    for i, line in enumerate(lines):
        pixels = [(across.place(x, left, right), up.place(y, bottom, top)) for x, y in line]
        # A line that would hide an earlier one lets it show through.
        body += _line(pixels, COLOURS[i % len(COLOURS)], dashed=line in lines[:i])
    frame = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="system-ui, sans-serif"'
    described = (f"{title}: " if title else "") + ", ".join(series)
    return Figure(f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{body}</svg>', described, WIDTH)
