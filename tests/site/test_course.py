"""Every notebook, shortened, in the real kernel. `tests/lessons` tries more answers on desktop PyTorch."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from borch_notebook import notebooks
from borch_notebook.kernel_files import write_kernel
from borch_notebook.run import run
from harness.kernels import Kernel
from harness.lessons import (
    COURSE,
    SHORTENED,
    assert_checks_judge_fairly,
    assert_reaches_its_targets,
    lesson,
    sources,
)
from playwright.sync_api import expect

# tests/workbench runs this.
WORKBENCH = "17-workbench"
# tests/libraries/test_lessons.py runs these.
FLAGS = {
    "18-fine-tune-distilbert": "--with transformers",
    "19-lora": "--with peft",
    "20-cartpole": "--with gymnasium",
}


def test_notebooks_are_clean_linked_and_all_tested():
    paths = sorted(COURSE.glob("*.ipynb"))
    assert {path.stem for path in paths} == {*SHORTENED, *FLAGS, WORKBENCH}
    links = set(re.findall(r"\]\(([\w-]+\.ipynb)\)", "".join(path.read_text() for path in paths)))
    assert links == {path.name for path in paths[1:]}
    for path in paths:
        code = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
        assert code[0].metadata.tags == ["parameters"] and not any(cell.outputs for cell in code)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    from huggingface_hub import hf_hub_download

    plain, with_weights = tmp_path_factory.mktemp("plain"), tmp_path_factory.mktemp("weights")
    write_kernel(plain)
    write_kernel(
        with_weights,
        [f"resnet18={Path(hf_hub_download('timm/resnet18.a1_in1k', 'model.safetensors')).parent}"],
    )
    return {False: plain, True: with_weights}


@pytest.mark.parametrize("name", SHORTENED)
def test_runs_in_the_kernel_and_the_solutions_solve(name, kernels, run_in_thread, tmp_path, capsys):
    weights = name == "16-transfer-learning"
    notebook, exercises = lesson(name, SHORTENED[name], solved=True)
    backend = "webgpu" if name in ("06-memory", "07-two-surfaces") else "cpu"
    assert run_in_thread(run, notebook, tmp_path, kernels[weights], backend, 400, False)
    printed = capsys.readouterr()
    assert printed.out.count("✓ Solved") == exercises and "left the site" not in printed.err
    assert "Warning" not in printed.err and ("<Figure size" in printed.out) == ("plt." in str(notebook))
    assert_reaches_its_targets(notebook, printed.out)
    assert ("largest difference: 0" in printed.out) == (name == "07-two-surfaces")


@pytest.mark.parametrize("name", ["00-welcome", "01-quick-start"])
def test_a_first_result_does_not_wait_for_matplotlib(name):
    code = sources(notebooks.read(COURSE / f"{name}.ipynb"))
    first_result = next(i for i, source in enumerate(code) if "print(" in source)
    assert "matplotlib" not in "".join(code[: first_result + 1])


def test_the_checks_that_need_the_kernel_judge_fairly(lab):
    kernel = Kernel(lab.new_tab())
    for name in ("06-memory", "07-two-surfaces"):
        notebook, _ = lesson(name, SHORTENED[name], solved=False)
        for source in sources(notebook):
            if "matplotlib" not in source:
                kernel.run(source)
        assert_checks_judge_fairly(name, notebook, kernel.run)
    kernel.page.close()


@pytest.mark.long
def test_make_course_fails_on_a_missed_target(tmp_path):
    settings = [f"--set={one}" for one in ("EPOCHS=0", "TEST_IMAGES=20")]
    command = [sys.executable, "-m", "benchmarks.course", "01", "--output-dir", tmp_path, *settings]
    done = subprocess.run(command, cwd=COURSE.parent, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and "FAILED: ⚠ Missed the target (at least 0.98)" in done.stdout
    assert "Not yet" in (tmp_path / "01-quick-start.ipynb").read_text(encoding="utf-8")


def test_the_quick_start_trains_on_webgpu_in_the_interface_and_downloads(browse, host):
    with browse(host.url, viewport={"width": 1280, "height": 4000}) as lab:
        lab.open("01-quick-start.ipynb")
        lab.notebook.locator(".jp-CodeCell .cm-content").first.fill(
            "EPOCHS = 2\nTRAIN_IMAGES = 384\nTEST_IMAGES = 100\nTARGET = 0.3\n"
            "import torch; torch.set_backend('webgpu')"
        )
        lab.menu("Run", "Run All Cells")
        expect(lab.notebook).to_contain_text("Not yet")
        assert int(lab.run("%%borchjs\nconsole.log(statistics().dispatches)")) > 200
        lab.save()
        downloaded = nbformat.read(lab.download("Download$"), 4)
    outputs = [output for cell in downloaded.cells for output in cell.get("outputs", [])]
    assert any(re.search(r"test accuracy \d", output.get("text", "")) for output in outputs)
    pictures = [html for output in outputs if "<img" in (html := output.get("data", {}).get("text/html", ""))]
    assert [html.count('src="data:image/') for html in pictures] == [1, 20]


@pytest.mark.parametrize("name", FLAGS)
def test_a_lesson_names_the_flag_that_the_site_lacks(name, lab):
    introduction, _, imports, *_ = notebooks.read(COURSE / f"{name}.ipynb").cells
    assert f"`{FLAGS[name]}`" in introduction.source
    assert lab.run(imports.source).endswith(f"borch-notebook build {FLAGS[name]}")
