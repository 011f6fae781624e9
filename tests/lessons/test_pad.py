"""The drawing pad, by touch on a phone's screen."""

import itertools

from playwright.sync_api import expect

PAD = """
import torch
from borch_course import Pad
drawings = []
Pad(lambda image: drawings.append(image) or f"stroke {len(drawings)}")
"""
COMPARE = """
quick, slow, dot = (image[0] for image in drawings)
places = torch.arange(28) + 0.5
print((quick - slow).abs().max() < 0.1, dot.sum() > 0, [round((slow.sum(d) @ places / slow.sum()).item()) for d in (0, 1)])
"""
# A 2, off the pad's centre.
HEAD = [(30, 50), (60, 20), (100, 30), (110, 70), (30, 170)]


def test_the_pad_reads_the_ink_and_says_when_it_needs_a_run(browse, host):
    with browse(host.url, viewport={"width": 390, "height": 800}, has_touch=True) as lab:
        pad = lab.open("welcome.ipynb", app="notebooks").start(PAD).locator(".jp-OutputArea")
        canvas, status = pad.locator("canvas"), pad.locator("p")
        expect(status).to_have_text("Draw a digit")
        screen, strokes = lab.context.new_cdp_session(lab.page), itertools.count(1)

        def draw(points):
            canvas.scroll_into_view_if_needed()
            box = canvas.bounding_box()
            assert box["x"] + box["width"] <= 390
            for place, (x, y) in enumerate(points):
                touch = {"x": box["x"] + x, "y": box["y"] + y}
                kind = "touchMove" if place else "touchStart"
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [touch]})
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            expect(status).to_have_text(f"stroke {next(strokes)}")
            pad.get_by_role("button", name="Clear").tap()
            expect(status).to_have_text("Draw a digit")

        draw([*HEAD, (130, 170)])
        draw([*HEAD, *((x, 170) for x in range(34, 131, 4))])
        draw([(100, 100)])
        assert lab.run(COMPARE) == "tensor(True) tensor(True) [14, 14]"

        lab.page.set_viewport_size({"width": 1000, "height": 1200})
        lab.restart()
        expect(status).to_contain_text("needs a run")
        expect(canvas).to_have_count(0)

        expect(lab.start(PAD).locator("canvas")).to_be_visible()
        lab.save()
        lab.page.reload()
        expect(lab.notebook.locator(".jp-OutputArea p").last).to_contain_text("needs a run")
        lab.wait_for_kernel()
        expect(lab.notebook.locator("canvas")).to_have_count(0)
