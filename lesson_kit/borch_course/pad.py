"""A pad to draw a digit on."""

import html
import sys
from collections.abc import Callable
from typing import Any

from .language import say
from .live import Live, resource

SIDE = 28
# What a notebook saves, and all that shows until the kernel answers.
ASLEEP = """<div style="display: flex; flex-wrap: wrap; gap: 16px; align-items: center"><div>
<p role="status" style="font-size: 20px" data-invitation="{invitation}" data-clear="{clear}">{needs_run}</p>
</div></div>"""


class Pad:
    """After each stroke, `describe(image)` gets the drawing as MNIST would hold it, and its text is shown."""

    _live: Live

    def __init__(self, describe: Callable[[Any], object]) -> None:
        self._describe = describe
        if sys.platform == "emscripten":
            self._live = Live(self._answer)

    def _answer(self, drawing: Any) -> None:
        if isinstance(drawing, str):
            return
        import torch

        image = torch.tensor(drawing.to_py()).view(1, SIDE, SIDE) / 255
        try:
            text = str(self._describe(image))
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
        self._live.send({"text": text})

    def __repr__(self) -> str:
        return f"<{say('a drawing pad, which needs the borch-notebook kernel')}>"

    def _repr_html_(self) -> str | None:
        if sys.platform != "emscripten":
            return None
        body = ASLEEP.format(
            needs_run=html.escape(say("The pad needs a run. Run the cells above, and then this one.")),
            invitation=html.escape(say("Draw a digit")),
            clear=html.escape(say("Clear")),
        )
        return self._live.html(body, resource("pad.js"))
