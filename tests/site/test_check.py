"""`borch-notebook check`."""

import re
import subprocess
import sys

import nbformat
from borch_notebook.server import serving
from harness.lab import write_notebook


def check(*args):
    command = [sys.executable, "-m", "borch_notebook", "check", *map(str, args), "--backend", "cpu"]
    return subprocess.run(command, capture_output=True, text=True, timeout=400)


def test_each_notebook_is_a_row_whatever_befalls_it(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/rows.txt").write_text("as shipped")
    (tmp_path / "a broken.ipynb").write_text('{"cells": [{"cell_type": "code", "source": 7}], "nbformat": 4}')
    write_notebook(tmp_path / "b dies.ipynb", "import os", "os._exit(1)")
    write_notebook(tmp_path / "b magic.ipynb", "%nope")
    cells = [
        nbformat.v4.new_markdown_cell("Counted too"),
        nbformat.v4.new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}),
        nbformat.v4.new_code_cell("left = open('data/rows.txt', 'w').write('changed'); print('quiet')"),
        nbformat.v4.new_code_cell("raise ValueError('first\\ncause')"),
        nbformat.v4.new_code_cell("second_cause"),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "c fails.ipynb")
    with serving({"/": tmp_path}) as elsewhere:
        write_notebook(
            tmp_path / "d 1주: 텐서/fresh.ipynb",
            "assert 'left' not in globals() and open('../data/rows.txt').read() == 'as shipped'",
            "import einops",
            f"import js\nfor n in (0, 0, *range(9)): await js.fetch(f'{elsewhere}/{{n}}', mode='no-cors')",
        )
        done = check(tmp_path)
    header, *rows, total = (re.split(r"  +", line) for line in done.stdout.splitlines())
    assert (done.returncode, total) == (1, ["1 of 5 passed."])
    assert header == ["Notebook", "Result", "Time", "First cause"]
    causes = {name: (result, *cause) for name, result, _, *cause in rows}
    assert causes.pop("b dies.ipynb")[1].startswith("cell 2: The kernel stopped")
    assert causes == {
        "a broken.ipynb": ("FAILED", "It is not a valid notebook: the source of cell 1 is not text"),
        "b magic.ipynb": ("FAILED", "cell 1: UsageError: Line magic function `%nope` not found."),
        "c fails.ipynb": ("FAILED", "cell 4: ValueError: first cause"),
        "d 1주: 텐서/fresh.ipynb": ("passed",),
    }
    warnings = [line.rpartition(" ")[2] for line in done.stderr.splitlines() if "left the site" in line]
    assert warnings == [f"{elsewhere}/0", f"{elsewhere}/1", f"{elsewhere}/2", "listed."]


def test_the_first_shell_line_that_fails_is_shown_and_fails_nothing(tmp_path):
    (tmp_path / "train.py").write_text("print('epoch 1')\nraise ValueError('no data')")
    write_notebook(tmp_path / "a.ipynb", "!nvidia-smi", "!python train.py\n!false\n!true", "open('model.pt')")
    write_notebook(tmp_path / "b.ipynb", "%pip install ./here")
    _, failed, passed, total = check(tmp_path).stdout.splitlines()
    assert "cell 2: `python train.py` exited with 1: ValueError: no data; then cell 3: FileNotFound" in failed
    assert re.search("passed .* cell 1: `pip install ./here` exited with 1: .*cannot build", passed)
    assert total == "1 of 2 passed."


def test_a_timeout_is_a_row_and_not_the_end(site, tmp_path):
    for name in ("endless.ipynb", "next.ipynb"):
        write_notebook(tmp_path / name, "while True: pass")
    done = check(tmp_path, "--site", site, "--timeout", 2)
    assert done.returncode == 1 and done.stdout.count("The run timed out after 2 s") == 2


def test_a_course_that_passes_as_an_exam_exits_0_and_one_with_no_notebook_does_not(tmp_path):
    done = check(tmp_path)
    assert done.returncode == 1 and "holds no notebook" in done.stderr
    (tmp_path / "a.txt").write_text("copied")
    with serving({"/": tmp_path}) as elsewhere:
        write_notebook(
            tmp_path / "exam.ipynb",
            f"from urllib.request import urlopen\nassert urlopen('{elsewhere}/a.txt').read() == b'copied'",
            f"try: urlopen('{elsewhere}/exam.ipynb')\nexcept OSError as error: said = str(error)",
            "assert '--no-internet' in said, said",
        )
        done = check(tmp_path, "--no-internet", "--with", f"{elsewhere}/a.txt")
    assert done.returncode == 0 and done.stdout.endswith("1 of 1 passed.\n"), done.stdout
