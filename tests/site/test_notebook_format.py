"""A notebook that Jupyter opens builds, and opens with no prompt."""

import json
import re

import nbformat
import pytest
from borch_notebook import notebooks
from borch_notebook.errors import UsageError
from playwright.sync_api import expect

SOURCE = ["import torch\n", "torch.ones(2).sum()"]
CELL = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": SOURCE}
BARE = {"cell_type": "code", "source": SOURCE}


def notebook(*cells, **fields):
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [*cells] or [CELL], **fields}


SLOPPY_OUTPUTS = [
    {"output_type": "stream", "text": ["one\n", "two\n"]},
    {"output_type": "stream", "name": "stderr"},
    {"output_type": "execute_result", "data": {"text/plain": ["three"]}},
    {"output_type": "display_data"},
    {"output_type": "error", "ename": "Four", "evalue": "five"},
]
FORMAT_3_CELLS = [
    {"cell_type": "heading", "level": 2, "metadata": {}, "source": ["Title"]},
    {
        **{"cell_type": "code", "collapsed": False, "input": SOURCE, "language": "python", "metadata": {}},
        "prompt_number": 1,
        "outputs": [
            {"output_type": "stream", "stream": "stdout", "text": ["one\n", "two\n"]},
            {"output_type": "pyout", "metadata": {}, "prompt_number": 1, "text": ["three"]},
            {"output_type": "pyerr", "ename": "Four", "evalue": "five", "traceback": []},
        ],
    },
]
OPENS = {
    "bare": {"nbformat": 4.0, "cells": [{**BARE, "metadata": {"id": "aB3", "outputId": "x"}}]},
    "vscode": notebook(
        {"cell_type": "markdown", "source": None, "metadata": None, "attachments": None},
        {**BARE, "outputs": None, "metadata": {"collapsed": None, "jupyter": None, "tags": None}},
        nbformat_minor=2.0,
        metadata={"kernelspec": {"name": "python38364bitbaseconda"}, "orig_nbformat": 2},
    ),
    "outputs": notebook(
        {**CELL, "outputs": SLOPPY_OUTPUTS},
        *({**CELL, "id": one} for one in ("a b", "same", "same", 7)),
        metadata={"kernelspec": {"name": "conda-env-dl-py", "language": "python"}, "language_info": None},
    ),
    "plaintext": notebook(metadata={"language_info": {"name": "plaintext"}}),
    "spark": notebook(
        metadata={
            "kernelspec": {"name": "pysparkkernel", "language": ""},
            "language_info": {"name": "pyspark"},
        }
    ),
    "three": {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": FORMAT_3_CELLS}]},
}
REFUSED = {
    "it has no list of cells": notebook(cells=3),
    "its format is 2": {"nbformat": 2, "worksheets": []},
    "cell 2 has no cell_type": notebook(CELL, {"source": ""}),
    "the source of cell 3 is not text": notebook(CELL, CELL, {**CELL, "source": [1]}),
    "the outputs of cell 1 are not a list": notebook({**CELL, "outputs": "text"}),
}


def save(path, fields):
    path.write_text(json.dumps(fields, indent=1), encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize("name", OPENS)
def test_it_builds(tmp_path, name):
    cells = notebooks.code_cells(notebooks.read(save(tmp_path / "week3.ipynb", OPENS[name])))
    assert {cell.source for cell in cells.values()} == {"".join(SOURCE)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((json.dumps(fields), cause) for cause, fields in REFUSED.items()),
        (json.dumps(notebook(CELL, {**CELL, "metadata": {"loss": float("nan")}})), "cell 2 holds NaN"),
        ("", "not a valid notebook"),
        ("[]", "no list of cells"),
        (json.dumps(notebook()).encode("utf-16"), "utf-8"),
        (None, "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_notebook_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "week3.ipynb").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UsageError, match=f"week3.ipynb.*{cause}"):
        notebooks.read(tmp_path / "week3.ipynb")


@pytest.mark.parametrize("name", OPENS)
def test_it_opens_with_no_prompt_is_no_edit_and_is_saved_valid(lab, tmp_path, name):
    lab.upload(save(tmp_path / f"{name}.ipynb", OPENS[name])).dblclick()
    tab = lab.page.locator("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-current")
    expect(tab).to_have_text(f"{name}.ipynb")
    expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    expect(lab.notebook.locator(".jp-Toolbar-kernelName")).to_have_text("Python 3")
    assert lab.page.locator(".jp-Dialog").count() == 0 and "jp-mod-dirty" not in tab.get_attribute("class")
    if name in ("outputs", "three"):
        expect(lab.notebook).to_contain_text(re.compile(r"one\s+two.*three.*Four: five", re.S))
    lab.save()
    # The tab was never dirty, so only this tells that the save which Download makes will not overlap it.
    expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Saving completed", timeout=20_000)
    saved = json.loads(lab.download("Download$").read_text())
    assert not list(nbformat.validator.iter_validate(saved))
    assert "".join(saved["cells"][-1]["source"]) == "".join(SOURCE)


def test_the_page_names_the_cell_too(lab, tmp_path):
    """Last, since it leaves a dialog open."""
    cause = "the source of cell 3 is not text"
    lab.upload(save(tmp_path / "refused.ipynb", REFUSED[cause]))
    expect(lab.page.locator(".jp-Dialog")).to_contain_text(cause)
