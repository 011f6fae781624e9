"""The bundled notebooks, made ready for a test."""

import re
from pathlib import Path

from borch_notebook import notebooks, settings

from .answers import ANSWERS, SOLVED

COURSE = Path(__file__).parents[2] / "notebooks"
# Settings under which a lesson is quick, and still has to learn something to reach its target.
SHORTENED = {
    "00-welcome": "SIZE=64",
    "01-quick-start": "EPOCHS=1 TRAIN_IMAGES=1280 TEST_IMAGES=200 TARGET=0.6",
    "02-tensors": "",
    "03-autograd": "",
    "04-training-loop": "",
    "05-find-the-bug": "STEPS=3",
    "06-memory": "STEPS=4",
    "07-two-surfaces": "STEPS=4",
    "08-mnist-cnn": "EPOCHS=3 TRAIN_IMAGES=1280 TEST_IMAGES=100 TARGET=0.4",
    "09-resnet": "STEPS=60 BATCH=16 WIDTH=8 TEST_IMAGES=200 TARGET=0.2",
    "10-vae": "STEPS=40 BATCH=64 TARGET=220",
    "11-diffusion": "STEPS=30 BATCH=8 WIDTH=8 SAMPLING_STEPS=2 TARGET=0.8",
    "12-char-lstm": "STEPS=40 BATCH=16 LENGTH=16 WIDTH=64 SAMPLE_LENGTH=10 TARGET=3.3",
    "13-char-gpt": "STEPS=30 BATCH=8 CONTEXT=24 WIDTH=32 DEPTH=2 SAMPLE_LENGTH=30 TARGET=3.5",
    "14-adversarial": "STEPS=120 BATCH=32 TEST_IMAGES=200 TARGET=0.05",
    "15-save-and-resume": "STEPS=10",
    "16-transfer-learning": "TRAIN_IMAGES=100 TEST_IMAGES=50 SIDE=32 TARGET=0.3",
}


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def sources(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def solutions(notebook):
    return [re.search(r"```python\n(.*)\n```", cell.source, re.S)[1] for cell in tagged(notebook, "solution")]


def lesson(name, overrides, solved, folder=COURSE):
    """The notebook with those settings, and how many exercises it has."""
    notebook = notebooks.read(folder / f"{name}.ipynb")
    settings.apply(notebook, overrides.split())
    exercises = tagged(notebook, "exercise")
    for exercise, solution in zip(exercises, solutions(notebook), strict=True):
        if solved:
            exercise.source = solution
    return notebook, len(exercises)


def assert_reaches_its_targets(notebook, printed):
    assert "Missed the target" not in printed
    assert printed.count("✓ Reached the target") == "".join(sources(notebook)).count("check_target(")


def assert_checks_judge_fairly(name, notebook, run):
    """After Run All of the unsolved `notebook`. `run` executes a cell, and returns what it printed."""
    starts, checks = ([cell.source for cell in tagged(notebook, tag)] for tag in ("exercise", "check"))
    exercises = list(zip(starts, solutions(notebook), checks, ANSWERS.get(name, []), strict=True))
    unsolved = [hint for *_, (hint, _) in exercises]

    def assert_says(check, verdict, answer):
        said = run(check).strip()
        assert verdict in said and said.startswith(SOLVED if verdict == SOLVED else "✗ Not yet."), (
            answer,
            said,
        )
        assert "Error" not in said and "\n" not in said, (answer, said)

    def assert_all_say(verdicts):
        for check, verdict in zip(checks, verdicts, strict=True):
            assert_says(check, verdict, verdicts)

    assert_all_say(unsolved)
    # The last is solved first, and no check may notice what is done to another's exercise.
    for place, (start, solution, check, (hint, answers)) in reversed(list(enumerate(exercises))):
        run(solution)
        assert_all_say(unsolved[:place] + [SOLVED] * (len(exercises) - place))
        for answer in answers:
            assert not answer.old or solution.count(answer.old) == 1, answer
            run(solution.replace(answer.old, answer.text) if answer.old else answer.text)
            assert_says(check, answer.verdict, answer.text)
            run(answer.undo)
        for source, verdict in ((solution, SOLVED), (start, hint), (solution, SOLVED)):
            run(source)
            assert_says(check, verdict, source)
