"""A pad to draw a digit on. It talks to the kernel's worker over a broadcast channel of its own."""

import importlib.resources
import secrets
import sys
from collections.abc import Callable
from typing import Any

SIDE = 28


class Pad:
    """After each stroke, `describe(image)` gets the drawing as MNIST would hold it, and its text is shown."""

    _channel: Any

    def __init__(self, describe: Callable[[Any], object]) -> None:
        self._describe, self._name = describe, f"pad-{secrets.token_hex(8)}"
        if sys.platform == "emscripten":
            import js
            from pyodide.ffi import create_proxy

            self._channel = js.BroadcastChannel.new(self._name)
            self._channel.onmessage = create_proxy(self._answer)

    async def _answer(self, event: Any) -> None:
        import torch

        image = torch.tensor(event.data.to_py()).view(1, SIDE, SIDE) / 255
        try:
            self._channel.postMessage(str(self._describe(image)))
        except Exception as error:
            self._channel.postMessage(f"{type(error).__name__}: {error}")

    def __repr__(self) -> str:
        return "<a drawing pad, which needs the borch-notebook kernel>"

    def _repr_html_(self) -> str | None:
        if sys.platform != "emscripten":
            return None
        return importlib.resources.read_text("borch_course", "pad.html").replace("CHANNEL", self._name)
