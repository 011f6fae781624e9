"""Shows a download's progress in a display that is then emptied, so that it is never part of what is printed."""

import asyncio
import sys
import uuid
from types import ModuleType

from IPython import get_ipython
from IPython.core.displaypub import CapturingDisplayPublisher
from torch._fetch.progress import Progress

_LINGERS_SECONDS = 2


class _Line:
    """One display serves all of a cell's downloads, so that a thousand files do not leave a thousand."""

    def __init__(self) -> None:
        self._id: str | None = None
        self._emptying: asyncio.TimerHandle | None = None

    def forget(self, _result: object) -> None:
        self.empty()
        self._id = None

    def _publish(self, data: dict[str, str], update: bool = True) -> None:
        publisher = get_ipython().display_pub
        if not isinstance(publisher, CapturingDisplayPublisher):
            publisher.publish(data, {}, transient={"display_id": self._id}, update=update)

    def write(self, text: str) -> None:
        if self._id is None:
            self._id = uuid.uuid4().hex
            self._publish({}, update=False)
        self._publish({"text/plain": text})
        if self._emptying:
            self._emptying.cancel()
        self._emptying = asyncio.get_event_loop().call_later(_LINGERS_SECONDS, self.empty)

    def empty(self) -> None:
        if self._emptying:
            self._emptying.cancel()
            self._emptying = None
            self._publish({})


def _caller_draws_a_bar(progress: Progress) -> bool:
    tqdm = sys.modules.get("tqdm.std")
    bars = tqdm.tqdm._instances if tqdm else ()
    return any(getattr(bar, "last_print_t", 0) >= progress.started for bar in bars)


def adapt(module: ModuleType) -> None:
    line = _Line()

    def show(progress: Progress) -> None:
        if progress.finished or _caller_draws_a_bar(progress):
            line.empty()
        else:
            line.write(str(progress))

    module.Progress.show = show
    get_ipython().events.register("post_run_cell", line.forget)
