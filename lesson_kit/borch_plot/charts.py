"""Plots on two axes."""

import colorsys
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.lines import Line2D

from .paper import finished, paper
from .svg import Figure, as_list, printable

MOST_POINTS = 20_000
# More dots than this are embedded as one image, which keeps the notebook small.
MOST_VECTOR_POINTS = 500
LEGEND_ROWS, MOST_NAMES = 20, 40


def _paired(x: Any, y: Any) -> tuple[list[float], list[float]]:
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
    return xs, ys


def _colours(count: int) -> Sequence[Any]:
    """All different. Past ten they go round the hues, with neighbours set apart by their lightness."""
    if count <= 10:
        return matplotlib.color_sequences["tab10"][:count]
    return [colorsys.hls_to_rgb(i / count, (0.3, 0.5, 0.7)[i % 3], 0.8) for i in range(count)]


def _add_legend(axes: Any, handles: Sequence[Any], names: Sequence[Any]) -> None:
    shown = [printable(name) for name in names[:MOST_NAMES]]
    if shown:
        axes.legend(
            handles[:MOST_NAMES],
            shown,
            title=f"{len(shown)} of {len(names)}" if len(names) > MOST_NAMES else None,
            ncols=1 + (len(shown) > LEGEND_ROWS),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )


def lines(x: Any, *, title: str = "", x_label: str = "", **series: Any) -> Figure:
    """One line for each keyword: `lines(x, sine=x.sin(), cosine=x.cos())`."""
    pairs = [_paired(x, y) for y in series.values()]
    with paper(400, 210) as axes:
        for i, ((xs, ys), colour) in enumerate(zip(pairs, _colours(len(pairs)), strict=True)):
            # A line that would hide an earlier one lets it show through.
            style = "--" if (xs, ys) in pairs[:i] else "-"
            axes.plot(xs, ys, color=colour, linestyle=style, marker="." if len(xs) < 30 else "")
        _add_legend(axes, list(axes.lines), [name.replace("_", " ") for name in series])
        axes.set_xlabel(printable(x_label))
        axes.grid(alpha=0.3)
        return finished(axes, title)


def scatter(
    x: Any, y: Any, labels: Sequence[Any] | None = None, *, title: str = "", x_label: str = ""
) -> Figure:
    """A dot for each point, coloured by its label."""
    xs, ys = _paired(x, y)
    groups = [""] * len(xs) if labels is None else as_list(labels)
    if len(groups) != len(xs):
        raise ValueError(f"there are {len(xs)} points but {len(groups)} labels")
    names = sorted(set(groups))
    colours = dict(zip(names, _colours(len(names)), strict=True))
    many = len(xs) > MOST_VECTOR_POINTS
    with paper(380, 360) as axes:
        dots = [colours[group] for group in groups]
        axes.scatter(xs, ys, 9 if many else 28, color=dots, alpha=0.75, linewidths=0, rasterized=many)
        if labels is not None:
            keys = [
                Line2D([], [], color=colours[name], marker="o", linestyle="") for name in names[:MOST_NAMES]
            ]
            _add_legend(axes, keys, names)
        axes.set_xlabel(printable(x_label))
        return finished(axes, title)
