"""The manual's examples run, its commands and links exist, and its reference is current."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from borch_notebook import cli, notebooks
from borch_notebook.run import run
from harness.manual import LIBRARIES_PAGE, examples_in

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def named(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_in(page) and page != LIBRARIES_PAGE], ids=named
)
def test_the_examples_print_what_the_page_shows(page, run_in_thread, tmp_path):
    examples = examples_in(page)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code, _ in examples])
    assert run_in_thread(run, notebook, tmp_path, None, "auto", 200, False)
    for cell, (_, shown) in zip(notebook.cells, examples, strict=True):
        if shown:
            assert "".join(output.text for output in cell.outputs if output.get("name") == "stdout") == shown


def test_every_command_exists():
    text = "".join(page.read_text() for page in [*PAGES, ROOT / "docs/pages.yml"])
    commands = re.findall(
        r"(?:^|run: )borch-notebook ((?:build|serve|run|check)\b.*)", text.replace("\\\n", ""), re.M
    )
    assert len(commands) > 5
    for command in commands:
        assert cli.parser().parse_args(shlex.split(command, comments=True)).act
    targets = " ".join(re.findall(r"^([a-z ]+):", (ROOT / "Makefile").read_text(), re.M)).split()
    assert set(re.findall(r"(?:^|`)make ([a-z]+)", text, re.M)) <= set(targets)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_reference_is_current(run_in_thread, tmp_path, capsys):
    assert run_in_thread(run, notebooks.read(ROOT / "tools/reference.py"), tmp_path, None, "cpu", 200, False)
    assert capsys.readouterr().out == (ROOT / "docs/reference.md").read_text(), "run `make reference`"
