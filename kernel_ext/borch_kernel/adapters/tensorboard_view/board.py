"""The charts of one log folder. Courses ask for them before they train, so they follow what is logged later."""

import os
import time
import uuid

from borch_plot.curve import Panels, reading, thinned
from borch_plot.panel import COLOURS, Points, panel
from IPython.display import display
from tensorboard import _writing
from tensorboard._reading import Scalars, add_point, event_files

from ... import shell
from ...language import say

MOST_TAGS, MOST_RUNS = 48, len(COLOURS)
LONGEST_NAME = 40
REDRAW_SECONDS = 1
# Many charts are redrawn less often, so that they take no more than this share of training's time.
SHARE_OF_TIME = 0.05


def _shortened(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


class Board:
    def __init__(self, logdir: str) -> None:
        self._name, self._folder = logdir, os.path.abspath(logdir)
        self._display_id = uuid.uuid4().hex
        self._files: dict[str, Scalars] = {}
        self._is_stale, self._redraw_at = False, 0.0

    def _read(self) -> dict[str, dict[str, Points]]:
        """The points of each tag and run, with the run that began last at the end."""
        self._files = {path: file for path, file in self._files.items() if os.path.isfile(path)}
        tags: dict[str, dict[str, Points]] = {}
        # A file's name begins with the time at which it was made.
        for path in sorted(self._files, key=os.path.basename):
            self._files[path].read()
            run = os.path.relpath(os.path.dirname(path), self._folder)
            for tag, points in self._files[path].by_tag.items():
                line = tags.setdefault(tag, {}).setdefault(run, [])
                add_point(line, *points[0])
                line += points[1:]
        return tags

    def _caption(self, tags: dict[str, dict[str, Points]]) -> str:
        remarks = [
            say("Scalars in {folder}.", folder=self._name)
            if tags
            else say("No scalars in {folder} yet.", folder=self._name),
            say("What this kernel logs there appears here."),
        ]
        if len(tags) > MOST_TAGS:
            remarks.append(
                say("Only the first {most} of {count} tags are drawn.", most=MOST_TAGS, count=len(tags))
            )
        if any(len(runs) > MOST_RUNS for runs in tags.values()):
            remarks.append(
                say(
                    "Only a tag's last {most} runs are drawn. Name a folder inside for the others.",
                    most=MOST_RUNS,
                )
            )
        damaged = (
            os.path.relpath(path, self._folder) for path, file in self._files.items() if file.is_damaged
        )
        remarks += [say("{path} is damaged, and is read up to that place.", path=path) for path in damaged]
        return " ".join(remarks)

    def _draw(self, update: bool) -> None:
        began, self._is_stale = time.monotonic(), False
        tags, charts = self._read(), []
        for tag, runs in list(tags.items())[:MOST_TAGS]:
            latest = list(runs.items())[-MOST_RUNS:]
            # Names that differ only in the middle are not shortened to the same.
            names = [_shortened(run) for run, _ in latest]
            names = names if len(set(names)) == len(names) else [run for run, _ in latest]
            lines = {
                f"{name}: {reading(points[-1][1])}".removeprefix(".: "): thinned(points)
                for name, (_, points) in zip(names, latest, strict=True)
            }
            charts.append(panel(lines, "step", tag))
        display(Panels(charts, self._caption(tags)), display_id=self._display_id, update=update)
        self._redraw_at = began + max(REDRAW_SECONDS, (time.monotonic() - began) / SHARE_OF_TIME)

    def show(self) -> None:
        self._files = {path: Scalars(path) for path in event_files(self._folder)}
        self._draw(update=False)

    def hear(self, path: str) -> None:
        if path.startswith(os.path.join(self._folder, "")):
            self._files.setdefault(path, Scalars(path))
            self._is_stale = True
            if time.monotonic() >= self._redraw_at:
                self.catch_up()

    def catch_up(self) -> None:
        if self._is_stale:
            self._draw(update=True)


_boards: dict[str, Board] = {}


def show(logdir: str) -> None:
    _writing.flush_all()
    folder = os.path.abspath(logdir)
    if folder not in _boards:
        board = _boards[folder] = Board(logdir)
        _writing.listeners.append(board.hear)
        shell.before_storing.append(board.catch_up)
    _boards[folder].show()
