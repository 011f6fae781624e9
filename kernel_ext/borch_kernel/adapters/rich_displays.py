"""rich's live displays, such as Lightning's progress bar, redraw as they change and not from a thread."""

import functools
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any


def _redrawing(change: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(change)
    def change_and_redraw(self: Any, *args: Any, **keywords: Any) -> None:
        change(self, *args, **keywords)
        live = getattr(self, "live", self)
        if live.is_started and time.monotonic() >= live._redraw_at:
            live.refresh()
            live._redraw_at = time.monotonic() + 1 / live.refresh_per_second

    return change_and_redraw


def _after_a_redraw(stop: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(stop)
    def redraw_and_stop(live: Any) -> None:
        if live.is_started:
            live.refresh()
        stop(live)

    return redraw_and_stop


def _ask_for_redraws(live: Any, is_wanted: bool) -> None:
    live._redraw_at = 0.0 if is_wanted else float("inf")


def adapt(module: ModuleType) -> None:
    if module.__name__ == "rich.console":
        # It knows Jupyter by the name of the shell's class.
        vars(module).update(_is_jupyter=lambda: True)
    elif module.__name__ == "rich.live":
        module.Live.auto_refresh = property(lambda live: False, _ask_for_redraws)
        module.Live.update = _redrawing(module.Live.update)
        module.Live.stop = _after_a_redraw(module.Live.stop)
    else:
        module.Progress.update = _redrawing(module.Progress.update)
        module.Progress.advance = _redrawing(module.Progress.advance)
