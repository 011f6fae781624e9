"""From a zip of photos to sorted ones and a model that runs elsewhere. Each test goes on from the last."""

import json
import re
import zipfile

import nbformat
import pytest
import torch
from harness.workbench import NOTEBOOK, drawing, in_onnx_runtime, on_the_desktop, rows_of, written
from harness.zips import zipped
from playwright.sync_api import expect

# A page and a spreadsheet would each run one of these.
ROUND, SQUARE = "=동그라미", "<img src=x>네모"
MISFILED = [f"shapes/{SQUARE}/round {seed}.jpg" for seed in range(100, 119)]
FILED = {
    **{f"shapes/{ROUND}/{seed}.jpg": drawing("ellipse", seed) for seed in range(80)},
    **{f"shapes/{SQUARE}/{seed}.jpg": drawing("rectangle", seed) for seed in range(50)},
    **{name: drawing("ellipse", seed) for seed, name in enumerate(MISFILED, 100)},
}
NEW = {
    "new/a.jpg": drawing("ellipse", 200),
    "new/b.jpg": drawing("rectangle", 201),
    "new/deeper/a.jpg": drawing("rectangle", 202),
    "new/clear.png": drawing("ellipse", 203, "PNG", paper=(0, 0, 0, 0)),
}
ANSWERS = {"new/a.jpg": ROUND, "new/b.jpg": SQUARE, "new/deeper/a.jpg": SQUARE, "new/clear.png": ROUND}


def card_of(bench, name):
    return bench.app.locator(".wb-card", has=bench.lab.page.get_by_text(name, exact=True))


def test_a_dropped_zip_is_trained_on_and_every_mistake_is_up_for_review(bench, tmp_path):
    expect(bench.lab.notebook.get_by_text("Workbench(PHOTOS")).to_be_hidden()
    bench.drop(written(tmp_path, {"shapes.zip": zipped(FILED, "cp949")}))
    expect(bench.classes()).to_have_text([SQUARE, ROUND])
    bench.press("Train")
    expect(bench.step(2).get_by_role("progressbar")).to_be_in_viewport()
    expect(bench.step(2).locator(".wb-score")).to_contain_text(
        "130 of your 149 photos are sorted right (87.2%)"
    )
    assert sorted(bench.cards("doubtful").locator("small").all_inner_texts()) == MISFILED


def test_the_downloads_follow_each_correction(bench, tmp_path):
    assert [row[1:3] for row in rows_of(bench.download("labels.csv", tmp_path)) if row[0] == MISFILED[0]] == [
        [SQUARE] * 2
    ]
    for count, name in enumerate(MISFILED, 1):
        card_of(bench, name).get_by_role("combobox").select_option(
            label=ROUND if count > 1 else "Leave it out"
        )
        expect(bench.step(3)).to_contain_text(f"has not learned yet: {count}")
    labels = {name: label for name, _, label, *_ in rows_of(bench.download("labels.csv", tmp_path))}
    assert [labels[name] for name in MISFILED] == ["", *[f"'{ROUND}"] * 18] and len(labels) == 150
    for name in ("sorter.pt", "sorter.onnx"):
        expect(bench.app.get_by_role("button", name=name)).to_be_disabled()


def test_corrections_survive_a_reload_and_a_saved_notebook_waits_for_nothing(bench):
    lab = bench.lab
    lab.save()
    saved = nbformat.read(lab.download("Download$"), 4)
    [output] = saved.cells[-1].outputs
    assert set(output.data) == {"text/html", "text/plain"} and "shapes" not in json.dumps(saved)
    lab.open(NOTEBOOK)
    expect(lab.notebook.get_by_text("The Workbench is not running")).to_be_visible()
    bench.start()
    expect(bench.step(3)).to_contain_text("has not learned yet: 19")
    expect(card_of(bench, MISFILED[1]).get_by_role("combobox")).to_have_value(ROUND)
    bench.press("Train again")
    expect(bench.step(2)).to_contain_text("148 of your 148 photos")
    expect(bench.step(3)).to_contain_text("nothing to review")
    expect(bench.cards("corrected")).to_have_count(19)


def test_new_photos_are_sorted_and_the_model_answers_alike_on_a_desktop_and_in_onnx_runtime(
    bench, tmp_path, capsys
):
    bench.drop(written(tmp_path, NEW | {"new/cut.jpg": NEW["new/a.jpg"][:200]}), step=4)
    expect(bench.cards("sorted")).to_have_count(4)
    expect(bench.step(4)).to_contain_text("new/cut.jpg: It is damaged")
    with zipfile.ZipFile(bench.download("sorted.zip", tmp_path)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"{ANSWERS[name]}/{name}": content for name, content in NEW.items()
        }
    chances = {name: float(chance) for name, _, chance in rows_of(bench.download("sorted.csv", tmp_path))[1:]}
    for name in NEW:
        expect(card_of(bench, name)).to_contain_text(f"Model: {ANSWERS[name]} ({chances[name]:.0%})")
    wanted = [(ANSWERS[name], pytest.approx(chances[name], abs=1e-3)) for name in NEW]

    example, checkpoint, exported = (
        bench.download(f"sorter.{kind}", tmp_path) for kind in ("py", "pt", "onnx")
    )
    paths = [tmp_path / name for name in NEW]
    assert on_the_desktop(example, checkpoint, paths, capsys) == wanted
    assert torch.load(checkpoint)["network"] == "small-cnn"
    assert in_onnx_runtime(example, exported, paths) == wanted

    paths[0].unlink()
    bench.press("sorted.zip")
    expect(bench.problem).to_have_text("new/a.jpg has been moved or changed. Drop the photos again.")


def test_stop_keeps_the_last_model_and_a_restart_is_noticed(bench):
    card_of(bench, MISFILED[1]).get_by_role("combobox").select_option(label=SQUARE)
    bench.press("Train again")
    bench.press("Stop")
    expect(bench.problem).to_have_text(re.compile("^Stopped"))
    expect(bench.step(2)).to_contain_text("148 of your 148 photos")
    bench.lab.restart()
    expect(bench.lab.notebook.get_by_text("The Workbench is not running")).to_be_visible()
    expect(bench.app).to_be_hidden()
