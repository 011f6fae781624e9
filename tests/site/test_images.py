"""torchvision and Pillow on a built site."""

import nbformat
from borch_notebook.run import run

BATCHES = """
import sys, torch
from torchvision import datasets, io, transforms as T, utils
steps = T.Compose([T.Resize(32), T.ToTensor(), T.Normalize([0.5], [0.5])])
digits = datasets.MNIST("data", train=False, download=True, transform=steps)
images, _ = next(iter(torch.utils.data.DataLoader(digits, 8)))
print(tuple(utils.make_grid(images).shape), tuple(digits[0][0].shape), {"PIL", "numpy"} & sys.modules.keys())
"""
AUGMENTED = """
digits.transform = T.Compose([T.RandomCrop(28, 4), T.ColorJitter(0.2), T.ToTensor()])
utils.save_image(digits[0][0], "seven.png")
print(tuple(io.read_image("seven.png").shape), {"PIL", "numpy"} & sys.modules.keys())
"""
SHOWN = "digits.transform = None\ndigits[0][0]"


def test_pillow_is_fetched_only_when_it_is_needed_and_its_images_show(run_in_thread, tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, (BATCHES, AUGMENTED, SHOWN)))
    )
    assert run_in_thread(run, notebook, tmp_path, None, "cpu", 200, False)
    printed = [
        output.text for cell in notebook.cells for output in cell.outputs if output.get("name") == "stdout"
    ]
    assert "".join(printed).endswith("(3, 36, 274) (1, 32, 32) set()\n(3, 28, 28) {'PIL'}\n")
    assert "image/png" in notebook.cells[-1].outputs[-1].data
