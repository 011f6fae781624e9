"""Does what the user asks of the app, one request at a time, and shows the result."""

import contextlib
import errno
import io
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ..language import say
from ..live import Live, resource
from . import exports, photos, sample, sorter, sources, view
from .blobs import BlobWriter
from .markup import Markup, joined, tag
from .project import Project
from .saved import Saved
from .work import Problem

SECONDS_BETWEEN_REPORTS = 0.1
SAMPLE_TO_SORT = 12


def _sentence(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return say("Stopped. Everything is as it was before.")
    if isinstance(error, Problem):
        return str(error)
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return say("There is not enough memory for this. Close other tabs, or use fewer photos.")
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return say("The browser's storage is full, so this was not saved. Delete some files, and try again.")
    return say("That did not work. {cause}", cause=f"{type(error).__name__}: {error}")


class Workbench:
    """Shows as the app. It keeps its work in `folder`, and takes up what it finds there.

    `photos` is a zip or a folder to begin with, and `side` the size at which the model sees each photo.
    """

    _running: dict[Path, "Workbench"] = {}

    def __init__(
        self,
        photos: str = "",
        side: int = 128,
        steps: int = 200,
        sample_size: int = 240,
        folder: str = "workbench",
    ) -> None:
        self._first, self._side, self._steps, self._sample_size = photos, side, steps, sample_size
        self._saved = Saved(Path(folder).absolute())
        self._project: Project | None = None
        self._screen = view.Screen()
        self._given: dict[str, list[sources.File]] = {}
        self._requests = deque[Any]()
        self._has_begun = self._is_stopping = False
        self._last_report = 0.0
        self._live = Live(self._hear)
        # Running the cell again must not leave the last app training, or holding its photos.
        if earlier := self._running.get(self._saved.folder):
            earlier._is_stopping = True
            earlier._live.close()
        self._running[self._saved.folder] = self

    def __repr__(self) -> str:
        return "<the Workbench, which appears when this cell is run in a borch-notebook site>"

    def _repr_html_(self) -> str:
        asleep = say("The Workbench is not running. Choose Run > Run All Cells to go on where you left off.")
        style = tag("style", Markup(resource("workbench/app.css")))
        body = joined((tag("p", asleep, data_stop=say("Stop")), style))
        return self._live.html(body, resource("workbench/app.js"))

    def _hear(self, request: Any) -> None:
        """Each request comes in a task of its own, which may begin while another waits for the GPU or a file."""
        if request != "hello" and request.action == "stop":
            self._is_stopping = True
            return
        self._requests.append(request)
        if len(self._requests) > 1:
            return
        while self._requests:
            try:
                self._serve(self._requests[0])
            finally:
                self._requests.popleft()

    def _serve(self, request: Any) -> None:
        self._is_stopping, self._last_report, problem = False, 0.0, ""
        try:
            self._begin() if request == "hello" else self._do(request)
        # The notebook's own Stop, meant for another cell, interrupts whatever is waiting.
        except (Exception, KeyboardInterrupt) as error:
            problem = _sentence(error)
        self._live.send({"steps": view.steps(self._project, self._screen), "problem": problem})

    def _progress(self, doing: str, share: float) -> None:
        if time.monotonic() - self._last_report > SECONDS_BETWEEN_REPORTS:
            self._live.send({"doing": doing, "share": share})
            # Only while Python sleeps can Stop be heard.
            time.sleep(0)
            self._last_report = time.monotonic()
        if self._is_stopping:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def _reading_saved_work(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            folder = self._saved.folder.name
            sentence = say(
                "The work in the folder {folder} cannot be read. Rename it to start afresh.", folder=folder
            )
            raise Problem(f"{sentence} ({error})") from None

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        with self._reading_saved_work():
            album = self._saved.album()
        if self._first and not (album and album.instead_of == self._first):
            self._take("teach", sources.on_drive(self._first), is_first=True)
        elif album:
            self._open(album)

    def _open(self, album: photos.Album) -> None:
        with self._reading_saved_work():
            self._project = Project(album, self._saved, self._steps)
            self._project.outcome = self._saved.outcome(album)

    def _do(self, request: Any) -> None:
        about, project = request.about, self._project
        match request.action:
            case "drop":
                self._take(about, sources.dropped(request.files))
            case "open":
                self._take("teach", sources.on_drive(request.value))
            case "sample":
                count = self._sample_size if about == "teach" else SAMPLE_TO_SORT
                self._take(about, sample.digits(count, filed=about == "teach"))
            case "encoding":
                self._take(about, self._given[about], request.value)
            case "turn":
                name, page = about.split()
                self._screen.pages[name] = int(page)
            case "train" if project:
                project.train(self._progress)
                self._screen.pages.clear()
            case "correct" if project:
                photo = next(photo for photo in project.album.photos if photo.key == about)
                project.correct(photo, request.value or None)
            case "download" if project:
                with io.BufferedWriter(blob := BlobWriter(), 2**20) as file:
                    exports.WRITERS[about](project, file, self._progress)
                self._live.send({"download": about, "blob": blob.blob(), "asker": request.asker})

    def _take(
        self, step: str, given: list[sources.File], encoding: str | None = None, *, is_first: bool = False
    ) -> None:
        listing = sources.unpacked(given, encoding)
        if step == "teach":
            self._learn_from(listing, "" if is_first else self._first)
        elif project := self._project:
            album, originals = photos.read_new(listing, project.album.side, self._progress)
            project.sort(album, originals, self._progress)
        self._given[step], self._screen.names[step] = given, listing.names
        self._screen.pages.clear()
        if step == "sort" and not originals:
            raise Problem(say("There is no photo in this that can be read."))

    def _learn_from(self, listing: sources.Listing, instead_of: str) -> None:
        """Photos that cannot be learned from do not replace those that are there."""
        if self._side < sorter.SMALL_SIDE or self._side % sorter.SMALL_SIDE:
            raise Problem(say("SIDE must be a multiple of 32, such as 128."))
        self._screen.refused = None
        album = photos.read_filed(listing, self._side, self._progress)
        if len(album.classes) < 2:
            self._screen.refused = album
            raise Problem(
                say(
                    "The model needs at least two folders of photos, one for each class, and this has {count}.",
                    count=len(album.classes),
                )
            )
        album.instead_of = instead_of
        self._open(album)
        self._screen.names.clear()
        self._saved.keep_album(album)
