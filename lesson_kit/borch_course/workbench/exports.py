"""The downloads. Each is written when it is asked for, from the project as it is then."""

import json
import zipfile
from collections.abc import Callable
from typing import IO

import torch

from ..downloads import csv_bytes
from ..language import say
from ..live import resource
from . import sorter
from .project import Project, Sorted
from .training import Outcome, Verdict
from .work import Problem, Progress


def _outcome(project: Project) -> Outcome:
    if project.outcome is None or project.untrained_corrections():
        raise Problem(say("Train again, so that the model has your corrections."))
    return project.outcome


def _sorted(project: Project) -> Sorted:
    if project.sorted is None:
        raise Problem(say("No new photos have been sorted yet."))
    return project.sorted


def _cells(verdict: Verdict | None) -> tuple[object, ...]:
    return (verdict.answer, round(verdict.chance, 4)) if verdict else ("", "")


def _checkpoint(project: Project, file: IO[bytes], progress: Progress) -> None:
    torch.save(_outcome(project).checkpoint, file)


def _example(project: Project, file: IO[bytes], progress: Progress) -> None:
    file.write(resource("workbench/sorter.py").encode())


def _onnx(project: Project, file: IO[bytes], progress: Progress) -> None:
    checkpoint = _outcome(project).checkpoint
    side = checkpoint["preprocessing"]["side"]
    progress(say("Packing"), 0)
    program = torch.onnx.export(
        sorter.load(checkpoint),
        (torch.zeros(2, 3, side, side),),
        input_names=["photos"],
        output_names=["chances"],
        dynamic_axes={"photos": {0: "batch"}, "chances": {0: "batch"}},
    )
    assert program is not None
    for key in ("network", "preprocessing", "classes"):
        program.model.metadata_props[key] = json.dumps(checkpoint[key], ensure_ascii=False)
    program.save(file)


def _labels(project: Project, file: IO[bytes], progress: Progress) -> None:
    heading = (
        say("file"),
        say("original label"),
        say("corrected label"),
        say("model's answer"),
        say("confidence"),
    )
    rows = [
        (photo.name, photo.filed, project.label_of(photo) or "", *_cells(project.verdict_on(index)))
        for index, photo in enumerate(project.album.photos)
    ]
    file.write(csv_bytes([heading, *rows]))


def _answers(project: Project, file: IO[bytes], progress: Progress) -> None:
    rows = [(photo.name, *_cells(verdict)) for photo, verdict in _sorted(project).verdicts.items()]
    file.write(csv_bytes([(say("file"), say("model's answer"), say("confidence")), *rows]))


def _folders(project: Project, file: IO[bytes], progress: Progress) -> None:
    _, originals, verdicts = _sorted(project)
    with zipfile.ZipFile(file, "w") as archive:
        for done, (photo, verdict) in enumerate(verdicts.items()):
            progress(say("Packing"), done / len(verdicts))
            try:
                content = originals[photo].read()
            except OSError:
                moved = say("{name} has been moved or changed. Drop the photos again.", name=photo.name)
                raise Problem(moved) from None
            archive.writestr(f"{verdict.answer}/{photo.name}", content)


WRITERS: dict[str, Callable[[Project, IO[bytes], Progress], None]] = {
    "sorter.pt": _checkpoint,
    "sorter.py": _example,
    "sorter.onnx": _onnx,
    "labels.csv": _labels,
    "sorted.csv": _answers,
    "sorted.zip": _folders,
}
