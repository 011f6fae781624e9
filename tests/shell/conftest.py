import re
import subprocess
import sys

import nbformat
import pytest
from harness.lab import write_notebook


def _shown(output):
    if output.output_type == "error":
        return f"{output.ename}: {output.evalue}\n"
    return output.get("text") or output.get("data", {}).get("text/plain", "")


@pytest.fixture(scope="session")
def run_cells(tmp_path_factory):
    """Runs cells in one kernel and returns what each of them showed."""

    def run(cells):
        folder = tmp_path_factory.mktemp("cells")
        notebook, output = write_notebook(folder / "cells.ipynb", *cells), folder / "ran.ipynb"
        command = [
            "run",
            notebook,
            "--output",
            output,
            "--backend",
            "cpu",
            "--allow-errors",
            "--timeout",
            "400",
        ]
        done = subprocess.run(
            [sys.executable, "-m", "borch_notebook", *command], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-2000:]
        ran = nbformat.read(output, 4).cells
        return [re.sub(r"\x1b\[[\d;]*m", "", "".join(map(_shown, cell.outputs))) for cell in ran]

    return run
