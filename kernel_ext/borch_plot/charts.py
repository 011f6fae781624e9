"""Plots on two axes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .svg import COLOURS, INK, Figure, as_list, text, text_width

Points = list[tuple[float, float]]

LEFT, BOTTOM, TOP, RIGHT = 52, 36, 8, 14
LEGEND_ROW = 15
MOST_POINTS = 20_000


class Scale:
    """Maps data onto `start..end` pixels, and picks round ticks."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        known = list(values) or [0.0]
        self.low, self.high, self.start, self.end = min(known), max(known), start, end
        if math.isclose(self.low, self.high, abs_tol=1e-30):
            margin = abs(self.low) / 10 or 1
            self.low, self.high = self.low - margin, self.high + margin

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return [i * step for i in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def finite(points: Iterable[tuple[float, float]]) -> Points:
    return [(x, y) for x, y in points if math.isfinite(x) and math.isfinite(y)]


def _axes(
    points: Points, width: int, height: int, x_label: str, top: float = TOP
) -> tuple[Scale, Scale, str]:
    x = Scale((point[0] for point in points), LEFT, width - RIGHT)
    y = Scale((point[1] for point in points), height - BOTTOM, top)
    parts = [text((LEFT + width) / 2, height - 4, x_label)]
    for tick in y.ticks():
        parts.append(f'<path d="M{LEFT} {y(tick):.1f}H{width - RIGHT}" stroke="{INK}" opacity=".25"/>')
        parts.append(text(LEFT - 6, y(tick) + 4, f"{tick:.5g}", "end"))
    parts += [text(x(tick), height - BOTTOM + 16, f"{tick:.5g}") for tick in x.ticks()]
    return x, y, "".join(parts)


def _legend(names: Iterable[object], left: float, right: float) -> tuple[str, float]:
    """The names in rows, each in its colour, and the height that they take."""
    body, x, y = "", left, LEGEND_ROW
    for i, name in enumerate(names):
        if x > left and x + text_width(name, 12) > right:
            x, y = left, y + LEGEND_ROW
        body += text(x, y - 3, name, "start", 12, COLOURS[i % len(COLOURS)])
        x += text_width(name, 12) + 14
    return body, y


def line_panel(series: dict[str, Points], width: int, height: int, x_label: str) -> str:
    drawable = [finite(points) for points in series.values()]
    # Above the plot, since a rising or a falling line would cross it in either corner.
    legend, below = _legend(series, LEFT, width)
    x, y, body = _axes(
        [point for points in drawable for point in points], width, height, x_label, below + TOP
    )
    for i, points in enumerate(drawable):
        colour = COLOURS[i % len(COLOURS)]
        path = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in points)
        # A line that would hide an earlier one lets it show through.
        dashes = ' stroke-dasharray="6"' if f'points="{path}"' in body else ""
        body += f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.8"{dashes}/>'
        if len(points) < 30:
            body += "".join(
                f'<circle cx="{x(a):.1f}" cy="{y(b):.1f}" r="2.5" fill="{colour}"/>' for a, b in points
            )
    return body + legend


def _paired(x: Any, y: Any) -> Points:
    xs, ys = (
        [item[0] if isinstance(item, list) and len(item) == 1 else item for item in as_list(side)]
        for side in (x, y)
    )
    if len(xs) != len(ys) or any(isinstance(item, (list, str)) for item in xs + ys):
        raise ValueError(
            f"x and y must be flat sequences of numbers of one length, but have {len(xs)} and {len(ys)} items"
        )
    if len(xs) > MOST_POINTS:
        raise ValueError(f"a plot takes at most {MOST_POINTS} points, not {len(xs)}: pass a sample of them")
    return list(zip(xs, ys, strict=True))


def lines(x: Any, *, title: str = "", x_label: str = "", **series: Any) -> Figure:
    """One line for each keyword: `lines(x, sine=x.sin(), cosine=x.cos())`."""
    named = {name.replace("_", " "): _paired(x, y) for name, y in series.items()}
    return Figure(460, 260, line_panel(named, 460, 260, x_label), title)


def scatter(
    x: Any, y: Any, labels: Sequence[Any] | None = None, *, title: str = "", x_label: str = ""
) -> Figure:
    """A dot for each point, coloured by its label."""
    points = _paired(x, y)
    groups = [""] * len(points) if labels is None else as_list(labels)
    if len(groups) != len(points):
        raise ValueError(f"there are {len(points)} points but {len(groups)} labels")
    names = sorted(set(groups))
    legend, below = _legend(names[:25], LEFT, 440)
    across, up, body = _axes(finite(points), 440, 420, x_label, below + TOP)
    for i, name in enumerate(names):
        own = finite(point for point, group in zip(points, groups, strict=True) if group == name)
        dots = "".join(f"M{across(a):.1f} {up(b):.1f}h0" for a, b in own)
        style = f'stroke-width="{4 if len(points) > 500 else 7}" stroke-linecap="round" opacity=".75"'
        body += f'<path d="{dots}" stroke="{COLOURS[i % len(COLOURS)]}" {style}/>'
    return Figure(440, 420, body + legend, title)
