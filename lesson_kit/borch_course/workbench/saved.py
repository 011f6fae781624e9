"""What the Workbench keeps on the drive. docs/architecture.md has the formats, which later releases must open."""

import hashlib
import json
import zipfile
from pathlib import Path

import torch

from .photos import Album, Photo
from .training import Outcome, Verdict

Corrections = dict[str, str | None]
"""From a photo's key to its right class, or to None if it is left out."""


def _fingerprint(album: Album) -> str:
    photos = [(photo.key, photo.is_test) for photo in album.photos]
    return hashlib.sha256(json.dumps([album.side, photos]).encode()).hexdigest()


class Saved:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._album = folder / "photos.zip"
        self._corrections = folder / "corrections.jsonl"
        self._outcome = folder / "training.pt"

    def album(self) -> Album | None:
        if not self._album.exists():
            return None
        with zipfile.ZipFile(self._album) as archive:
            index = json.loads(archive.read("index.json"))
            photos = [Photo(png=archive.read(f"{n}.png"), **photo) for n, photo in enumerate(index["photos"])]
        return Album(index["title"], index["side"], photos, index["skipped"], index["instead_of"])

    def keep_album(self, album: Album) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        photos = [
            {key: getattr(photo, key) for key in ("name", "digest", "filed", "is_test")}
            for photo in album.photos
        ]
        index = {key: getattr(album, key) for key in ("title", "side", "skipped", "instead_of")}
        draft = self.folder / ".photos.zip"
        try:
            with zipfile.ZipFile(draft, "w") as archive:
                archive.writestr("index.json", json.dumps(index | {"photos": photos}))
                for number, photo in enumerate(album.photos):
                    archive.writestr(f"{number}.png", photo.png)
            draft.replace(self._album)
        finally:
            draft.unlink(missing_ok=True)

    def corrections(self) -> Corrections:
        lines = self._corrections.read_bytes().splitlines() if self._corrections.exists() else []
        entries = [json.loads(line) for line in lines if line.strip()]
        return {entry["photo"]: entry["label"] for entry in entries}

    def keep_correction(self, photo: Photo, label: str | None) -> None:
        """Only ever appended to, so that neither other photos nor a second tab can undo one."""
        self.folder.mkdir(parents=True, exist_ok=True)
        entry = {"photo": photo.key, "label": label, "name": photo.name}
        with self._corrections.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def outcome(self, album: Album) -> Outcome | None:
        """None also if the last training was on other photos."""
        record = torch.load(self._outcome) if self._outcome.exists() else None
        if record is None or record["photos"] != _fingerprint(album):
            return None
        verdicts = [verdict and Verdict(*verdict) for verdict in record["verdicts"]]
        return Outcome(record["checkpoint"], record["labels"], verdicts)

    def keep_outcome(self, album: Album, outcome: Outcome) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        verdicts = [verdict and list(verdict) for verdict in outcome.verdicts]
        record = {"checkpoint": outcome.checkpoint, "labels": outcome.labels, "verdicts": verdicts}
        torch.save({"photos": _fingerprint(album), **record}, self._outcome)
