"""Uses the Workbench as a person does, and draws photos for it."""

import csv
import io
import json
import random
import runpy
import shutil
import sys
from unittest import mock

import nbformat
import onnxruntime
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from . import desktop  # noqa: F401
from .lessons import lesson

NOTEBOOK = "17-workbench.ipynb"


def drawing(shape, seed, kind="JPEG", ink=None, paper="white"):
    """A red `ellipse` or a blue `rectangle`, somewhere on the paper."""
    chance = random.Random(f"{shape}{seed}")
    image = Image.new("RGB" if kind == "JPEG" else "RGBA", (96, 72), paper)
    x, y, size = chance.randint(14, 34), chance.randint(2, 22), chance.randint(34, 48)
    ink = ink or {"ellipse": (200 + seed % 50, 30, 30), "rectangle": (30, 30, 200 + seed % 50)}[shape]
    getattr(ImageDraw.Draw(image), shape)((x, y, x + size, y + size), ink)
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def shapes(count, folder="", first=0):
    return {
        f"{folder}{shape}/{seed}.jpg": drawing(shape, seed)
        for shape in ("ellipse", "rectangle")
        for seed in range(first, first + count)
    }


def written(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return [root / top for top in dict.fromkeys(name.split("/")[0] for name in files)]


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def on_the_desktop(example, checkpoint, photos, capsys):
    """Runs the downloaded program on desktop PyTorch. Gives each photo's class and chance."""
    capsys.readouterr()
    with mock.patch.object(sys, "argv", [str(part) for part in (example, checkpoint, *photos)]):
        runpy.run_path(str(example), run_name="__main__")
    lines = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    return [(answer, float(chance.rstrip("%")) / 100) for _, answer, chance in lines]


def in_onnx_runtime(example, exported, photos):
    """As `on_the_desktop`, with the classes and the size that the ONNX file records."""
    session, sorter = onnxruntime.InferenceSession(exported), runpy.run_path(str(example))
    recorded = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    squares = [sorter["prepare"](Image.open(path), recorded["preprocessing"]["side"]) for path in photos]
    [answers] = session.run(["chances"], {"photos": sorter["as_batch"](squares).numpy()})
    return [(recorded["classes"][row.argmax()], row.max()) for row in answers]


class Workbench:
    def __init__(self, lab):
        self.lab = lab
        self.app = lab.notebook.locator(".wb")
        self.problem = self.app.get_by_role("alert")

    def upload(self, folder, settings="STEPS=40"):
        nbformat.write(lesson("17-workbench", settings, solved=False)[0], folder / NOTEBOOK)
        self.lab.upload(folder / NOTEBOOK)
        expect(self.lab.notebook.get_by_role("heading", name="Workbench")).to_be_visible()
        self.lab.wait_for_kernel()
        return self.start()

    def start(self):
        self.lab.menu("Run", "Run All Cells")
        expect(self.step(1)).to_be_visible()
        return self

    def step(self, number):
        return self.app.locator("section").nth(number - 1)

    def press(self, name):
        self.app.get_by_role("button", name=name, exact=True).click()

    def drop(self, paths, step=1):
        """From the file manager, which only Chromium's own protocol can act out for a folder."""
        zone = self.step(step).locator(".wb-drop p").first
        zone.scroll_into_view_if_needed()
        box = zone.bounding_box()
        session = self.lab.page.context.new_cdp_session(self.lab.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
            )

    def train(self):
        self.press("Train")
        expect(self.step(2).locator(".wb-score")).to_be_visible()
        return self.step(2).locator(".wb-score").inner_text()

    def cards(self, name):
        return self.app.locator(f"[data-list={json.dumps(name)}] .wb-card")

    def classes(self):
        return self.app.locator(".wb-classes b")

    def download(self, name, folder):
        return shutil.copy(self.lab.downloaded_by(lambda: self.press(name)), folder / name)
