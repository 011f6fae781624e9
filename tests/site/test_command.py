"""`borch-notebook`, as a teacher runs it."""

import re
import shutil
import subprocess
import sys
import textwrap
import urllib.request
from pathlib import Path

import nbformat
import pytest
from borch_notebook import settings
from borch_notebook.errors import UsageError
from borch_notebook.server import serving
from harness.lab import write_notebook

ROOT = Path(__file__).parents[2]


def command(*args):
    done = subprocess.run(
        [sys.executable, "-m", "borch_notebook", *map(str, args)], capture_output=True, text=True, timeout=400
    )
    assert "left the site" not in done.stderr
    return done


def test_run_stops_at_an_error_with_its_traceback_and_keeps_the_outputs(tmp_path):
    (tmp_path / "자료").mkdir()
    (tmp_path / "자료/a b.txt").write_text("beside")
    source = write_notebook(
        tmp_path / "lesson.ipynb",
        "N = 1",
        "print(N, open('자료/a b.txt').read()); N * 2",
        "input()",
        "print('never')",
    )
    done = command("run", source, "--output", tmp_path / "out.ipynb", "--set", "N=21")
    assert (done.returncode, done.stdout) == (1, "21 beside\n42\n") and "EOFError" in done.stderr
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    nbformat.validate(nbformat.read(tmp_path / "out.ipynb", 4))
    assert [[output.output_type for output in cell.outputs] for cell in cells] == [
        [],
        ["stream", "execute_result"],
        ["error"],
        [],
    ]
    assert cells[2].outputs[0].ename == "EOFError"


def test_run_can_go_on_after_errors_on_a_chosen_back_end(tmp_path):
    source = write_notebook(tmp_path / "lesson.ipynb", "1 / 0", "import torch; print(torch.backend())")
    done = command("run", source, "--allow-errors", "--backend", "cpu")
    assert (done.returncode, done.stdout) == (0, "cpu\n")


def test_run_times_out_on_a_script_that_never_ends(tmp_path):
    (tmp_path / "forever.py").write_bytes(b"\xef\xbb\xbfwhile True:\r\n    pass\r\n")
    done = command("run", tmp_path / "forever.py", "--timeout", 10)
    assert done.returncode == 1 and "timed out after 10 s" in done.stderr


def test_a_script_has_its_name_its_arguments_its_folders_and_its_exit_status(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/.gitignore").touch()
    (tmp_path / "훈련 1.py").write_text(
        textwrap.dedent("""
            import argparse, os, pathlib, sys
            parser = argparse.ArgumentParser()
            parser.add_argument("--name")
            here = pathlib.Path(__file__)
            print(parser.prog, parser.parse_args().name, here.name, os.listdir(here.parent / "results"))
            try:
                exit(3)
            finally:
                print("tidied")""")
    )
    done = command("run", tmp_path / "훈련 1.py", "--backend", "cpu", "--", "--name", "it's")
    assert (done.returncode, done.stdout) == (3, "훈련 1.py it's 훈련 1.py []\ntidied\n")
    assert done.stderr == "note: Left out, as hidden or a tool's leftovers: .gitignore\n"


@pytest.mark.parametrize(("code", "status", "stderr"), [("0", 0, ""), ("'0'", 1, "0\n")])
def test_a_script_exits_as_under_python(tmp_path, code, status, stderr):
    (tmp_path / "main.py").write_text(f"import sys\nsys.exit({code})\nprint('never')")
    done = command("run", tmp_path / "main.py", "--backend", "cpu")
    assert (done.returncode, done.stdout, done.stderr) == (status, "", stderr)


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (
            'import asyncio, atexit\natexit.register(print, "last")\nawait asyncio.sleep(0)\n'
            'print("""\n>>> 1\n... 2""")\nexit()',
            "\n>>> 1\n... 2\nlast\n",
        ),
        ("!echo shell\n%env A=1", "shell\nenv: A=1\n"),
    ],
    ids=["Python", "IPython"],
)
def test_a_script_is_rewritten_only_if_it_is_not_python(tmp_path, source, printed):
    (tmp_path / "main.py").write_text(source)
    done = command("run", tmp_path / "main.py", "--backend", "cpu")
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, "")


def test_set_replaces_a_value_and_never_runs_it():
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("이름 = 'é'; A = (\n 1\n)  # why\nB = A * 2")]
    )
    settings.apply(notebook, ["A=0.5", "이름=__import__('os')"])
    assert notebook.cells[0].source == "이름 = \"__import__('os')\"; A = (\n 0.5\n)  # why\nB = A * 2"
    with pytest.raises(UsageError, match="no such name. It sets: 이름, A, B"):
        settings.apply(notebook, ["C=1"])


def test_a_broken_notebook_fails_the_build_by_name_and_the_old_site_stays(site, tmp_path):
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons/week3.ipynb").write_text('{"cells": [')
    before = (site / "build.json").read_text()
    done = command("build", "--contents", tmp_path / "lessons", "--output-dir", site)
    assert (
        done.returncode == 1
        and "week3.ipynb is not a valid notebook" in done.stderr
        and "Traceback" not in done.stderr
    )
    assert (site / "build.json").read_text() == before


def test_build_says_what_it_fetches_and_then_only_why_that_failed(tmp_path):
    with serving({"/": tmp_path}) as origin:
        done = command("build", "--with", f"cifar10={origin}", "--output-dir", tmp_path / "site")
    fetching, failure = done.stderr.splitlines()
    assert fetching == f"Fetching {origin}/cifar-10-python.tar.gz"
    assert failure.startswith("borch-notebook: Could not fetch") and "404" in failure


def test_build_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    done = command("build", "--output-dir", tmp_path)
    assert done.returncode == 1 and "left alone" in done.stderr and (tmp_path / "thesis.txt").exists()


def test_the_wheel_builds_outside_the_checkout_the_same_site_as_jupyter_lite(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "installed", ROOT],
        check=True,
    )
    isolated = {"PYTHONPATH": str(tmp_path / "installed"), "PATH": "", "HOME": str(tmp_path)}
    python = [sys.executable, "-m"]
    where = subprocess.check_output(
        [sys.executable, "-c", "import borch_notebook as b; print(b.__file__)"], env=isolated, text=True
    )
    assert where.startswith(str(tmp_path))
    [licence] = (tmp_path / "installed").glob("borch_notebook-*.dist-info/licenses/LICENSE")
    assert licence.read_text() == (ROOT / "LICENSE").read_text()
    assert "\nPyodide " in (tmp_path / "installed/borch_notebook/assets/THIRD-PARTY-NOTICES.txt").read_text()
    subprocess.run(
        [*python, "borch_notebook", "build", "--output-dir", "ours"], cwd=tmp_path, env=isolated, check=True
    )
    shutil.copy(ROOT / "jupyter_lite_config.json", tmp_path)
    subprocess.run(
        [*python, "jupyterlite_core", "build"], cwd=tmp_path, env=isolated, check=True, capture_output=True
    )
    assert (tmp_path / "ours/build.json").read_text() == (tmp_path / "site/build.json").read_text()
    assert (tmp_path / "ours/files/01-quick-start.ipynb").exists()

    with subprocess.Popen(
        [*python, "borch_notebook", "serve", "--port", "0", "--no-browser"],
        cwd=tmp_path,
        env=isolated,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            origin = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            assert b"borch-boot" in urllib.request.urlopen(f"{origin}lab/index.html").read()
        finally:
            server.terminate()
