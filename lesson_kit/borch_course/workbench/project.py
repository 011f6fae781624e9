"""One album on its way to a model. The screen and the downloads are both made from this, so they agree."""

from typing import NamedTuple

from . import training
from .photos import Album, Photo
from .saved import Saved
from .sources import File
from .training import Outcome, Trainer, Verdict
from .work import Progress


class Sorted(NamedTuple):
    album: Album
    originals: dict[Photo, File]
    verdicts: dict[Photo, Verdict]


class Project:
    def __init__(self, album: Album, saved: Saved, steps: int) -> None:
        self.album, self._saved, self._trainer = album, saved, Trainer(album, steps)
        self._corrections = saved.corrections()
        self.outcome: Outcome | None = None
        self.sorted: Sorted | None = None

    def label_of(self, photo: Photo) -> str | None:
        """None if it is left out. A correction that was made among other classes does not count."""
        label = self._corrections.get(photo.key, photo.filed)
        return label if label is None or label in self.album.classes else photo.filed

    def labels(self) -> list[str | None]:
        return [self.label_of(photo) for photo in self.album.photos]

    def correct(self, photo: Photo, label: str | None) -> None:
        self._saved.keep_correction(photo, label)
        self._corrections[photo.key] = label

    def untrained_corrections(self) -> int:
        trained = self.outcome.labels if self.outcome else []
        return sum(then != now for then, now in zip(trained, self.labels(), strict=False))

    def verdict_on(self, index: int) -> Verdict | None:
        return self.outcome.verdicts[index] if self.outcome else None

    def judged(self) -> list[tuple[int, str, Verdict]]:
        """Each photo of the last training: its index, the label that it had then, and the model's verdict."""
        pairs = zip(self.outcome.labels, self.outcome.verdicts, strict=True) if self.outcome else ()
        return [(index, label, verdict) for index, (label, verdict) in enumerate(pairs) if label and verdict]

    def doubtful(self) -> list[int]:
        """Every photo that the model took for another class, with the surest first."""
        mistakes = [
            (-verdict.chance, index) for index, label, verdict in self.judged() if verdict.answer != label
        ]
        return [index for _, index in sorted(mistakes)]

    def corrected(self) -> list[int]:
        return [index for index, photo in enumerate(self.album.photos) if self.label_of(photo) != photo.filed]

    def train(self, progress: Progress) -> None:
        """Photos that were sorted are sorted again. If anything stops this, the last model and its answers stay."""
        outcome = self._trainer.train(self.labels(), progress)
        if self.sorted:
            self.sorted = _sort(outcome, self.sorted.album, self.sorted.originals, progress)
        self.outcome = outcome
        self._saved.keep_outcome(self.album, outcome)

    def sort(self, album: Album, originals: dict[Photo, File], progress: Progress) -> None:
        if self.outcome:
            self.sorted = _sort(self.outcome, album, originals, progress)


def _sort(outcome: Outcome, album: Album, originals: dict[Photo, File], progress: Progress) -> Sorted:
    verdicts = training.sort(outcome.checkpoint, album.photos, progress) if album.photos else []
    return Sorted(album, originals, dict(zip(album.photos, verdicts, strict=True)))
