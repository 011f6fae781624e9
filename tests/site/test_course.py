"""Every notebook, shortened: in the real kernel, and on desktop PyTorch if it is plain PyTorch."""

import gzip
import re
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
import torch
from borch_notebook import notebooks
from borch_notebook.kernel_files import ASSETS, write_kernel
from borch_notebook.run import run
from harness.lessons import COURSE, lesson
from playwright.sync_api import expect

QUICK_START = "EPOCHS=1 TRAIN_IMAGES=1280 TEST_IMAGES=200 TARGET=0.6"
SHORTENED = {
    "00-welcome": "SIZE=64",
    "00-welcome_ko": "SIZE=64",
    "01-quick-start": QUICK_START,
    "01-quick-start_ko": QUICK_START,
    "02-tensors": "",
    "03-autograd": "",
    "04-training-loop": "",
    "05-find-the-bug": "",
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
    "17-workbench": "SIDE=32 STEPS=10 SAMPLE_SIZE=48",
}
NEEDS_THE_KERNEL = {
    "00-welcome",
    "00-welcome_ko",
    "06-memory",
    "07-two-surfaces",
    "16-transfer-learning",
    "17-workbench",
}
# tests/libraries/test_lessons.py runs these.
FLAGS = {
    "18-fine-tune-distilbert": "--with transformers",
    "19-lora": "--with peft",
    "20-cartpole": "--with gymnasium",
}


def test_notebooks_are_clean_linked_and_all_tested():
    paths = sorted(COURSE.glob("*.ipynb"))
    assert {path.stem for path in paths} == {*SHORTENED, *FLAGS}
    links = set(re.findall(r"\]\(([\w-]+\.ipynb)\)", "".join(path.read_text() for path in paths)))
    assert links == {path.name for path in paths}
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


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        *((name, name == "16-transfer-learning") for name in SHORTENED if not name.endswith("start_ko")),
        ("17-workbench", True),
    ],
)
def test_runs_in_the_kernel_and_the_solutions_solve(name, weights, kernels, run_in_thread, tmp_path, capsys):
    notebook, exercises = lesson(name, SHORTENED[name], solved=True)
    backend = "webgpu" if name in ("06-memory", "07-two-surfaces") else "cpu"
    assert run_in_thread(run, notebook, tmp_path, kernels[weights], backend, 400, False)
    printed = capsys.readouterr()
    assert printed.out.count("✓ Solved") == exercises and "left the site" not in printed.err
    assert "Warning" not in printed.err and ("<Figure size" in printed.out) == ("plt." in str(notebook))
    assert ("largest difference: 0" in printed.out) == (name == "07-two-surfaces")
    assert ("small CNN instead" in printed.out) == (name == "17-workbench" and not weights)


@pytest.mark.parametrize("name", ["00-welcome", "00-welcome_ko", "01-quick-start", "01-quick-start_ko"])
def test_a_first_result_does_not_wait_for_matplotlib(name):
    code = [
        cell.source for cell in notebooks.read(COURSE / f"{name}.ipynb").cells if cell.cell_type == "code"
    ]
    first_result = next(i for i, source in enumerate(code) if "print(" in source)
    assert "matplotlib" not in "".join(code[: first_result + 1])


def test_the_korean_quick_start_is_the_same_program():
    def program(name):
        cells = [
            cell.source for cell in notebooks.read(COURSE / f"{name}.ipynb").cells if cell.cell_type == "code"
        ]
        return [re.sub(r'  # .*|"[^"]*\."', "", source) for source in cells]

    assert program("01-quick-start_ko") == program("01-quick-start")


class DesktopMNIST(torch.utils.data.Dataset):
    """Real torchvision does not import beside the reference PyTorch, so this stands in for its one class."""

    def __init__(self, root, train, download, transform=None):
        def read(kind, header):
            content = gzip.decompress(
                (ASSETS / f"data/mnist/{'train' if train else 't10k'}-{kind}-ubyte.gz").read_bytes()
            )
            return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

        self.data, self.targets = read("images-idx3", 16).view(-1, 28, 28), read("labels-idx1", 8).long()

    def __len__(self):
        return len(self.data)

    def __getitem__(self, index):
        return self.data[index, None] / 255, self.targets[index].item()


@pytest.mark.parametrize("name", sorted(set(SHORTENED) - NEEDS_THE_KERNEL))
def test_runs_on_desktop_pytorch_and_the_exercises_start_unsolved(name, monkeypatch, tmp_path, capsys):
    space = types.SimpleNamespace
    monkeypatch.setitem(
        sys.modules,
        "torchvision",
        space(datasets=space(MNIST=DesktopMNIST), transforms=space(ToTensor=object)),
    )
    monkeypatch.setattr(plt, "show", lambda: (plt.savefig("shown.png"), plt.close()))
    monkeypatch.chdir(tmp_path)
    notebook, exercises = lesson(name, SHORTENED[name], solved=False)
    variables = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
    assert capsys.readouterr().out.count("✗ Not yet") == exercises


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
    assert sum("data:image/svg+xml" in output.get("data", {}).get("text/html", "") for output in outputs) == 1
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


def test_the_pad_hands_a_drawing_to_python(lab):
    cell = lab.start(
        "from borch_course import Pad\nPad(lambda image: (tuple(image.shape), image[0, :, 14].sum().item() > 10, image[0, :, 2].sum().item()))"
    )
    cell.locator("canvas").scroll_into_view_if_needed()
    box = cell.locator("canvas").bounding_box()
    lab.page.mouse.move(box["x"] + 60, box["y"] + 30)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 60, box["y"] + 190, steps=8)
    lab.page.mouse.up()
    expect(cell.locator(".jp-OutputArea p")).to_have_text("((1, 28, 28), True, 0.0)")


@pytest.mark.parametrize("name", FLAGS)
def test_a_lesson_names_the_flag_that_the_site_lacks(name, lab):
    introduction, _, imports, *_ = notebooks.read(COURSE / f"{name}.ipynb").cells
    assert f"`{FLAGS[name]}`" in introduction.source
    assert lab.run(imports.source).endswith(f"borch-notebook build {FLAGS[name]}")
