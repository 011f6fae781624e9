"""An output whose script talks to the kernel that made it, over a broadcast channel of its own.

What a notebook saves of it is only its state with no kernel, so a reopened one never waits for anything.
"""

import asyncio
import importlib.resources
import secrets
from collections.abc import Callable
from typing import Any


def resource(path: str) -> str:
    return (importlib.resources.files("borch_course") / path).read_text(encoding="utf-8")


class Live:
    """`hear` gets what the output's script sends, and first "hello" from each view of the output."""

    def __init__(self, hear: Callable[[Any], None]) -> None:
        import js
        from pyodide.ffi import create_once_callable, create_proxy

        # In a task, Python can wait for the GPU and for files.
        async def on_message(event: Any) -> None:
            if event.data == "hello":
                self.send("awake")
            hear(event.data)

        self._name = f"live-{secrets.token_hex(8)}"
        self._closed = asyncio.Event()
        self._channel = js.BroadcastChannel.new(self._name)
        self._channel.onmessage = create_proxy(on_message)
        # The browser frees a lock when its worker ends, which is how the output learns of a restart.
        if locks := getattr(js.navigator, "locks", None):
            locks.request(self._name, create_once_callable(self._hold))

    async def _hold(self, lock: object) -> None:
        await self._closed.wait()

    def send(self, message: object) -> None:
        from pyodide.ffi import to_js

        if not self._closed.is_set():
            self._channel.postMessage(to_js(message))

    def close(self) -> None:
        self._closed.set()
        self._channel.close()

    def html(self, body: str, script: str) -> str:
        """`script` has what live.js defines."""
        prelude = resource("live.js").replace("CHANNEL", self._name)
        return f"<div>{body}<script>{{{prelude}{script}}}</script></div>"
