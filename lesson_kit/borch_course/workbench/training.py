"""Trains the model, and has each photo judged by one that never saw it."""

import contextlib
import io
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from ..language import say
from . import sorter
from .photos import Album, Photo
from .work import Problem, Progress

FOLDS = 3
BATCH = 64
FEWEST_PASSES = 10
PHOTOS_AT_ONCE = 16
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PREPARATION = (
    "Upright, transparency on white (white ink on black), the middle square, bicubic, RGB from 0 to 1"
)


class Verdict(NamedTuple):
    answer: str
    chance: float


@dataclass
class Outcome:
    checkpoint: dict[str, Any]
    labels: list[str | None]
    """What each of the album's photos was trained or tested as. None if it was left out."""
    verdicts: list[Verdict | None]


def _verdicts(chances: torch.Tensor, classes: list[str]) -> list[Verdict]:
    best, indices = chances.max(dim=1)
    return [
        Verdict(classes[index], chance) for index, chance in zip(indices.tolist(), best.tolist(), strict=True)
    ]


@torch.no_grad()
def _through(model: nn.Module, photos: list[Photo], doing: str, progress: Progress) -> torch.Tensor:
    results = []
    for start in range(0, len(photos), PHOTOS_AT_ONCE):
        progress(doing, start / len(photos))
        results.append(
            model(sorter.as_batch([photo.square() for photo in photos[start : start + PHOTOS_AT_ONCE]]))
        )
    return torch.cat(results)


def sort(checkpoint: dict[str, Any], photos: list[Photo], progress: Progress) -> list[Verdict]:
    return _verdicts(
        _through(sorter.load(checkpoint), photos, say("Sorting"), progress), checkpoint["classes"]
    )


def _best_features(side: int) -> tuple[str, nn.Module]:
    try:
        # The notice of whose weights these are would have no cell to appear in.
        with contextlib.redirect_stderr(io.StringIO()):
            return "resnet18", sorter.features("resnet18", side, "DEFAULT")
    except RuntimeError as error:
        if not isinstance(error, OSError):
            raise
        return "small-cnn", sorter.features("small-cnn", side)


def _classes(counts: Counter[str]) -> list[str]:
    if few := [f"{name} ({count})" for name, count in sorted(counts.items()) if count < FOLDS]:
        raise Problem(
            say(
                "Each class needs at least {least} photos to learn from, and 20 are better. "
                "These have too few: {classes}.",
                least=FOLDS,
                classes=", ".join(few),
            )
        )
    if len(counts) < 2:
        raise Problem(say("The model needs at least two classes of photos to tell apart."))
    return sorted(counts)


class Trainer:
    """An album's photos go through the frozen part of the network once, so training again is quick."""

    def __init__(self, album: Album, steps: int) -> None:
        self._album, self._steps = album, steps
        self._inputs: torch.Tensor | None = None

    def _look(self, progress: Progress) -> torch.Tensor:
        if self._inputs is None:
            progress(looking := say("Looking at the photos"), 0)
            self._network, features = _best_features(self._album.side)
            self._frozen = nn.Sequential(sorter.Normalise(MEAN, STD), features).eval()
            self._inputs = _through(self._frozen, self._album.photos, looking, progress)
        return self._inputs

    def _folds(self, taught: list[int]) -> list[list[int]]:
        """Each class is spread over all folds. Copies of a photo stay in one, or they would vouch for each other."""
        keys = {
            index: (self._album.photos[index].filed, self._album.photos[index].digest) for index in taught
        }
        rank = {key: rank for rank, key in enumerate(sorted(set(keys.values())))}
        return [[index for index in taught if rank[keys[index]] % FOLDS == fold] for fold in range(FOLDS)]

    def _fit(
        self, inputs: torch.Tensor, targets: torch.Tensor, classes: int, turn: int, progress: Progress
    ) -> nn.Module:
        head = sorter.head(self._network, classes)
        optimizer = torch.optim.AdamW(head.parameters(), lr=3e-3)
        steps = max(self._steps, FEWEST_PASSES * len(targets) // BATCH)
        for step in range(steps):
            progress(say("Training"), (turn + step / steps) / (FOLDS + 1))
            picks = torch.randint(len(targets), (BATCH,))
            batch = inputs[picks]
            if self._network == "small-cnn":
                # Seeing each photo a little shifted keeps it from learning wrong labels by heart.
                batch = batch.roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3))
            loss = F.cross_entropy(head(batch), targets[picks], label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return head.eval()

    def train(self, labels: list[str | None], progress: Progress) -> Outcome:
        photos = self._album.photos
        used = {index: label for index, label in enumerate(labels) if label is not None}
        taught = [index for index in used if not photos[index].is_test]
        classes = _classes(Counter(used[index] for index in taught))
        inputs = self._look(progress)
        torch.manual_seed(0)
        verdicts: list[Verdict | None] = [None] * len(photos)
        # The last turn learns from all the training photos, and gives the model that is kept.
        for turn, unseen in enumerate(
            [*self._folds(taught), [index for index in used if photos[index].is_test]]
        ):
            seen = sorted(set(taught) - set(unseen))
            targets = torch.tensor([classes.index(used[index]) for index in seen])
            head = self._fit(inputs[seen], targets, len(classes), turn, progress)
            for start in range(0, len(unseen), BATCH):
                with torch.no_grad():
                    chances = head(inputs[batch := unseen[start : start + BATCH]]).softmax(dim=1)
                for index, verdict in zip(batch, _verdicts(chances, classes), strict=True):
                    verdicts[index] = verdict
        checkpoint = {
            "network": self._network,
            "preprocessing": {"side": self._album.side, "steps": PREPARATION, "mean": MEAN, "std": STD},
            "classes": classes,
            "weights": sorter.assemble(self._frozen[0], self._frozen[1], head).state_dict(),
        }
        return Outcome(checkpoint, labels, verdicts)
