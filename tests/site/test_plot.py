"""The plotting module and the course's helpers, on desktop Python."""

import base64
import csv
import io
import math
import re
import subprocess
import sys
from xml.etree import ElementTree

import borch_plot as plot
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from borch_course import Download, write_csv
from PIL import Image

NASTY = "<b>&$x$\x00"
SVG = "{http://www.w3.org/2000/svg}"


def texts(figure):
    return [node.text for node in ElementTree.fromstring(figure.svg).iter(f"{SVG}text") if node.text]


def bitmaps(figure):
    found = re.findall('base64,([^"]*)', figure.svg)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")) for png in found]


def curve_panel(steps, name, values):
    curve = plot.Curve(x_label=name)
    for step, value in zip(steps, values, strict=True):
        curve.add(step, **{name: torch.tensor(value, dtype=torch.float32, requires_grad=True) * 1})
    return curve.figure().figures[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("draw", "count"),
    [
        (lambda: plot.images(torch.rand(1, 3, 4, 4), [NASTY], size=128, title=NASTY), 2),
        (lambda: plot.scatter([0, 1], [0, math.nan], [NASTY, "_猫"], title=NASTY, x_label=NASTY), 3),
        (lambda: plot.heatmap([[1.0, math.inf]], [NASTY], [NASTY, "b"], title=NASTY), 3),
        (lambda: plot.lines([1], title=NASTY, x_label=NASTY, **{NASTY: [2]}), 3),
        (lambda: curve_panel([1, 2], NASTY, [2, math.nan]), 2),
    ],
    ids=["images", "scatter", "heatmap", "lines", "curve"],
)
def test_users_text_stays_text(draw, count):
    figure = draw()
    assert sum(text.startswith("<b>&$x$") for text in texts(figure)) == count
    assert "<b>" not in figure._repr_html_() and "\x00" not in figure._repr_html_()


def test_a_picture_leaves_pyplot_and_its_settings_alone():
    before = plt.get_fignums(), dict.copy(plt.rcParams)
    plot.lines([0, 1], y=[1, 2])
    assert (plt.get_fignums(), dict.copy(plt.rcParams)) == before


def test_a_curve_loads_neither_matplotlib_nor_numpy():
    source = "import sys; from borch_plot import Curve; Curve().add(loss=1); print({'matplotlib', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "set()\n"


@pytest.mark.parametrize(
    "image",
    [
        torch.tensor([[0, 0.5], [1, 0.2]], requires_grad=True),
        np.array([[[-10, 0], [10, -6]]]),
        Image.fromarray(np.uint8([[0, 128], [255, 51]])).convert("P"),
    ],
    ids=["tensor", "array", "PIL"],
)
def test_an_image_keeps_its_pixels(image):
    assert bitmaps(plot.images([image]))[0].tolist() == [[[0] * 3, [128] * 3], [[255] * 3, [51] * 3]]


def test_a_heat_map_has_a_scale_and_greys_what_is_no_number():
    figure = plot.heatmap([[0, 800, math.nan, math.inf]] * 30, [""] * 30, [""] * 4)
    assert {"0", "400", "800"} <= set(texts(figure))
    lowest, highest, *others = bitmaps(figure)[0][0].tolist()
    assert sum(lowest) > 700 and sum(highest) < 200 and others == [[128] * 3] * 2


@pytest.mark.parametrize("classes", [10, 11, 300])
def test_each_class_has_a_colour_of_its_own(classes):
    figure = plot.scatter(range(classes), range(classes), range(classes))
    assert len(set(re.findall(r"fill: (#\w{6}); fill-opacity: 0.75", figure.svg))) == classes


@pytest.mark.parametrize(
    "draw", [lambda x, name, y: plot.lines(x, **{name: y}), curve_panel], ids=["lines", "curve"]
)
@pytest.mark.parametrize(("low", "high"), [(100_000, 100_000.5), (-1.0001, -1.0), (1e-9, 3e-9), (0, 1e12)])
def test_ticks_read_differently(draw, low, high):
    ticks = [text for text in texts(draw([1e7, 1e7 + 4], "y", [low, high])) if text[0] != "y"]
    assert len(set(ticks)) == len(ticks) >= 6


@pytest.mark.parametrize(
    ("row", "shown"),
    [([254.0, 7.2], ["254", "7"]), ([0.9, 0.00012], ["0.90", "0.00"]), ([120_000, 3], ["120000", "3"])],
)
def test_a_heat_map_writes_plain_numbers(row, shown):
    assert texts(plot.heatmap([row], ["row"], "ab"))[:5] == ["a", "b", "row", *shown]


def test_a_caption_is_cut_by_its_width():
    assert texts(plot.images(torch.ones(2, 2, 2), ["apple pie", "빨간사과와과일들"])) == [
        "apple pie",
        "빨간사과와…",
    ]


def test_a_grid_of_no_images_is_its_title():
    grid = plot.images(torch.ones(0, 2, 2), [], title="0 mistakes")
    assert texts(grid) == ["0 mistakes"]
    assert "0 mistakes" in grid._repr_html_() and "<img" not in grid._repr_html_()


def test_only_a_line_that_hides_another_is_dashed():
    curve = plot.Curve()
    curve.add(a_loss=1, b_loss=1, c_loss=2)
    assert curve.figure().figures[0].svg.count("stroke-dasharray") == 1
    # Once in the plot, and once in its legend.
    assert plot.lines([0, 1], a=[1, 2], b=[1, 2], c=[2, 1]).svg.count("stroke-dasharray") == 2


def test_a_curve_counts_steps_by_its_first_name():
    curve = plot.Curve()
    for loss in (3, torch.tensor([2.0]), 1.0):
        curve.add(loss=loss)
    curve.add(accuracy=torch.tensor(0.5))
    assert curve.series == {"loss": [(1, 3), (2, 2), (3, 1)], "accuracy": [(3, 0.5)]}


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot.scatter([1, 2], [1]), "2 and 1 items"),
        (lambda: plot.images(torch.ones(2, 5, 4, 4)), r"not \(5, 4, 4\)"),
        (lambda: plot.images(torch.ones(1000, 2, 2)), "at most 400"),
        (lambda: plot.images(torch.ones(1, 2, 2), columns=0), "at least 1"),
        (lambda: plot.heatmap([[1, 2], [3]]), "all of one length"),
    ],
)
def test_bad_input_names_the_cause(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()


def test_a_csv_holds_no_formula_and_a_link_no_markup(tmp_path):
    write_csv(tmp_path / "a<b>.csv", [("=1+1.jpg", "고양이, 1.jpg", "-2", -2)])
    with open(tmp_path / "a<b>.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=1+1.jpg", "고양이, 1.jpg", "'-2", "-2"]]
    assert "<b>" not in Download(tmp_path / "a<b>.csv")._repr_html_()
