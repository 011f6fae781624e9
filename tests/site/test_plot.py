"""The plotting module and the course's helpers, on desktop Python."""

import base64
import csv
import math
import re
import zlib
from xml.etree import ElementTree

import borch_plot as plot
import pytest
import torch
from borch_course import Download, write_csv
from playwright.sync_api import expect

NASTY = '<b a="1">&\x00'


def texts(figure):
    return [node.text for node in ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}text")]


def curve_named(name):
    curve = plot.Curve(name, name)
    curve.add(**{name: torch.tensor(1.0, requires_grad=True) * 2})
    return curve.figure()


@pytest.mark.parametrize(
    "figure",
    [
        plot.images(torch.rand(1, 3, 4, 4), [NASTY], size=128, title=NASTY),
        plot.scatter([0, 1], [0, math.nan], [NASTY, "b"], title=NASTY, x_label=NASTY),
        plot.heatmap([[1.0, math.inf]], [NASTY], [NASTY, "b"], title=NASTY),
        plot.lines([1], title=NASTY, **{NASTY: [2]}),
        curve_named(NASTY),
    ],
    ids=["images", "scatter", "heatmap", "lines", "curve"],
)
def test_users_text_stays_text(figure):
    assert sum(text.startswith('<b a="1">&') for text in texts(figure) if text) >= 2
    assert (
        figure._repr_html_().count("<") == 1
        and "nan" not in figure.svg.lower().replace("base64", "").split("href")[0]
    )


def test_an_image_keeps_its_pixels():
    png = base64.b64decode(
        re.search('base64,([^"]*)', plot.images(torch.tensor([[[0, 0.5], [1, 0.2]]])).svg)[1]
    )
    assert zlib.decompress(png[png.index(b"IDAT") + 4 :]) == bytes([0, 0, 128, 0, 255, 51])


@pytest.mark.parametrize(
    ("row", "shown"),
    [([254.0, 7.2], ["254", "7"]), ([0.9, 0.00012], ["0.90", "0.00"]), ([120_000, 3], ["120000", "3"])],
)
def test_a_heat_map_writes_plain_numbers(row, shown):
    assert texts(plot.heatmap([row]))[:2] == shown


def test_a_caption_is_cut_by_its_width():
    assert texts(plot.images(torch.ones(2, 2, 2), ["apple pie", "빨간사과와과일들"])) == [
        "apple pie",
        "빨간사과와…",
    ]


def test_only_a_line_that_hides_another_is_dashed():
    assert plot.lines([0, 1], a=[1, 2], b=[1, 2], c=[2, 1]).svg.count("stroke-dasharray") == 1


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
        (lambda: plot.images(torch.ones(1000, 2, 2)), "1 to 400"),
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


def test_a_curve_redraws_while_the_cell_runs_and_once_more_at_its_end(lab):
    cell = lab.start("""
        import time, borch_plot
        curve = borch_plot.Curve()
        curve.add(loss=3); input(); time.sleep(0.6); curve.add(loss=2); curve.add(loss=0.125)""")
    expect(cell.locator("img")).to_be_visible()
    first = cell.locator("img").get_attribute("src")
    cell.locator(".jp-Stdin-input").press("Enter")
    lab.finish(cell)
    drawn = [
        base64.b64decode(url.partition(",")[2]) for url in (first, cell.locator("img").get_attribute("src"))
    ]
    assert b"loss 3" in drawn[0] and b"loss 0.125" in drawn[1]
