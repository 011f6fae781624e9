"""The lessons' checks and targets on desktop PyTorch, where many answers can be tried quickly."""

import math

import pytest
import torch
from borch_course import check, check_target
from harness.lessons import (
    SHORTENED,
    assert_checks_judge_fairly,
    assert_reaches_its_targets,
    lesson,
    sources,
    tagged,
)

NEEDS_THE_KERNEL = {"00-welcome", "06-memory", "07-two-surfaces"}
# So little training that the target is out of reach.
HOPELESS = {
    "01-quick-start": "EPOCHS=1 TRAIN_IMAGES=128 TEST_IMAGES=100",
    "08-mnist-cnn": "EPOCHS=1 TRAIN_IMAGES=256 TEST_IMAGES=100",
    "09-resnet": "STEPS=5 BATCH=4 WIDTH=4 TEST_IMAGES=100",
    "10-vae": "STEPS=2 BATCH=4",
    "11-diffusion": "STEPS=5 BATCH=2 WIDTH=4 SAMPLING_STEPS=1",
    "12-char-lstm": "STEPS=2 BATCH=2 LENGTH=8 WIDTH=8 SAMPLE_LENGTH=2",
    "13-char-gpt": "STEPS=5 BATCH=2 CONTEXT=24 WIDTH=8 DEPTH=2 SAMPLE_LENGTH=2",
    "14-adversarial": "STEPS=5 BATCH=4 TEST_IMAGES=20",
}


@pytest.mark.parametrize("name", sorted(SHORTENED.keys() - NEEDS_THE_KERNEL))
def test_each_check_judges_its_own_exercise(name, desktop):
    # With no weights for ResNet-18 here, lesson 16 shows instead that a miss is no error.
    misses = name == "16-transfer-learning"
    notebook, exercises = lesson(name, SHORTENED[name] + " TARGET=0.88" * misses, solved=False)
    printed = "".join(map(desktop, sources(notebook)))
    assert printed.count("✗ Not yet") == exercises
    if misses:
        assert "⚠ Missed the target (at least 0.88) with 0." in printed
    else:
        assert_reaches_its_targets(notebook, printed)
    assert_checks_judge_fairly(name, notebook, desktop)


@pytest.mark.parametrize("name", HOPELESS)
def test_after_stop_the_target_is_missed_and_the_rest_runs(name, desktop, monkeypatch):
    backward, stops = torch.Tensor.backward, []

    def stop_at_second_step(loss):
        stops.append(len(stops) % 2 == 1)
        if stops[-1]:
            raise KeyboardInterrupt
        backward(loss)

    monkeypatch.setattr(torch.Tensor, "backward", stop_at_second_step)
    notebook, exercises = lesson(name, HOPELESS[name], solved=True)
    printed = ""
    for source in sources(notebook):
        try:
            printed += desktop(source)
        except KeyboardInterrupt:
            continue
    assert any(stops) and printed.count("⚠ Missed the target") == 1 and printed.count("✓ Solved") == exercises


@pytest.mark.parametrize(
    ("name", "all_right"),
    [
        ("01-quick-start", "test_set.targets = model(test_set.data[:20, None] / 255).argmax(dim=1); answers = test_set.targets"),
        ("08-mnist-cnn", "answers = predictions()"),
    ],
)  # fmt: skip
def test_a_model_with_no_mistakes(name, all_right, desktop, monkeypatch):
    notebook, _ = lesson(name, "EPOCHS=0 TRAIN_IMAGES=64 TEST_IMAGES=20", solved=True)
    printed = ""
    for source in sources(notebook):
        if "check_target(" in source:
            monkeypatch.setattr(
                desktop.variables["test_set"], "targets", desktop.variables["test_set"].targets
            )
            desktop(all_right)
        printed += desktop(source)
    assert "test accuracy 100.00%" in printed and "✓ Solved" in printed


@pytest.mark.parametrize("name", ["01-quick-start", "05-find-the-bug", "15-save-and-resume"])
def test_a_check_that_runs_alone_asks_for_the_cells_above(name, desktop):
    desktop("from borch_course import check")
    for cell in tagged(lesson(name, "", solved=False)[0], "check"):
        assert "is not defined. Run the cells above" in desktop(cell.source)


def test_a_hint_is_never_an_exception(capsys):
    def unfit():
        raise AssertionError("Particular.")

    for is_solved in (
        lambda: None < 1,
        lambda: torch.testing.assert_close(1, 2),
        lambda: torch.ones(2),
        unfit,
    ):
        check(is_solved, "General.")
    assert capsys.readouterr().out == "✗ Not yet. General.\n" * 3 + "✗ Not yet. Particular.\n"


@pytest.mark.parametrize(
    ("result", "bound", "reached"),
    [
        (torch.tensor(0.88), {"at_least": 0.88}, True),
        (0.8799, {"at_least": 0.88}, False),
        (math.nan, {"at_least": 0}, False),
        (math.nan, {"below": 1}, False),
        (1, {"below": 1}, False),
    ],
)
def test_the_edge_of_a_target(result, bound, reached, capsys):
    check_target(result, **bound)
    assert capsys.readouterr().out.startswith("✓ Reached" if reached else "⚠ Missed")
