"""Reads files into the squares that the model sees, and names each that it cannot read."""

import functools
import hashlib
import io
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from borch_plot.svg import data_url
from PIL import Image
from torchvision import _image_files
from torchvision._archive import MOST_FILE_BYTES
from torchvision._layout import IMG_EXTENSIONS, UNREADABLE_IMAGES

from ..language import say
from . import layout, sorter
from .sources import File, Listing
from .work import Problem, Progress

MOST_PHOTOS = 10_000
MOST_CLASSES = 200

Skipped = dict[str, str]
"""From a file's name to the reason."""


@dataclass(eq=False)
class Photo:
    name: str
    digest: str
    """Of the file, so that a correction finds its photo in another zip too."""
    png: bytes
    filed: str = ""
    """The class whose folder it was in."""
    is_test: bool = False

    @property
    def key(self) -> str:
        """What a correction is about. Copies of a photo in one class share it."""
        return f"{self.digest} {self.filed}"

    def square(self) -> Image.Image:
        return Image.open(io.BytesIO(self.png))

    @functools.cached_property
    def thumbnail(self) -> str:
        self.square().resize((128, 128)).save(jpeg := io.BytesIO(), "JPEG")
        return data_url("image/jpeg", jpeg.getvalue())


@dataclass
class Album:
    title: str
    side: int
    photos: list[Photo] = field(default_factory=list)
    skipped: Skipped = field(default_factory=dict)
    instead_of: str = ""
    """The notebook's own photos, if the user gave these in their place."""

    @functools.cached_property
    def classes(self) -> list[str]:
        return sorted({photo.filed for photo in self.photos})


def _may_be_photo(file: File) -> bool:
    return PurePosixPath(file.name).suffix.lower() in (*IMG_EXTENSIONS, *UNREADABLE_IMAGES, "")


def _reason(cause: str) -> str:
    return {
        _image_files.TOO_LARGE: say("It has more than 120 million pixels."),
        _image_files.DAMAGED: say("It is damaged or incomplete."),
        _image_files.HEIC: say("It is a HEIC or AVIF file. Export it as JPEG."),
        _image_files.TIFF: say("It is a TIFF or a raw file. Export it as PNG."),
        _image_files.NO_IMAGE: say("It is no JPEG, PNG, WebP, GIF or BMP."),
        _image_files.EMPTY: say("It is empty."),
    }[cause]


def _photo(file: File, side: int) -> Photo | str:
    """Or else the reason why the file gives none."""
    if file.size > MOST_FILE_BYTES:
        return say("It is larger than 100 MB.")
    try:
        content = file.read()
        with _image_files.opened(content) as image:
            sorter.prepare(image, side).save(png := io.BytesIO(), "PNG", compress_level=1)
    except _image_files.Unreadable as error:
        return _reason(str(error))
    except MemoryError:
        raise
    except Exception:
        # Each decoder and each kind of compression has errors of its own.
        return _reason(_image_files.DAMAGED)
    return Photo(file.name, hashlib.sha256(content).hexdigest()[:24], png.getvalue())


def _candidates(listing: Listing, album: Album) -> list[File]:
    files = list(filter(_may_be_photo, listing.files))
    if len(files) > MOST_PHOTOS:
        too_many = say(
            "These are {count:,} photos, and the limit is {limit:,}.", count=len(files), limit=MOST_PHOTOS
        )
        raise Problem(too_many)
    album.skipped |= {
        file.name: _reason(_image_files.NO_IMAGE) for file in listing.files if not _may_be_photo(file)
    }
    return files


def _read(files: list[File], album: Album, progress: Progress) -> dict[File, Photo]:
    photos = {}
    for done, file in enumerate(files):
        progress(say("Reading the photos"), done / len(files))
        if isinstance(photo := _photo(file, album.side), Photo):
            photos[file] = photo
        else:
            album.skipped[file.name] = photo
    return photos


def read_new(listing: Listing, side: int, progress: Progress) -> tuple[Album, dict[Photo, File]]:
    """Photos to be sorted, whatever folders they are in, and the file of each."""
    album = Album(listing.title, side)
    originals = {photo: file for file, photo in _read(_candidates(listing, album), album, progress).items()}
    album.photos += originals
    return album, originals


def read_filed(listing: Listing, side: int, progress: Progress) -> Album:
    """Photos to learn from, each of the class that its folder names."""
    album = Album(listing.title, side)
    files = _candidates(listing, album)
    places = layout.places([file.parts for file in files])
    taught = {place.label for place in places.values() if not place.is_test}
    if len(taught) > MOST_CLASSES:
        raise Problem(
            say(
                "These are {count:,} classes, and the limit is {limit}.",
                count=len(taught),
                limit=MOST_CLASSES,
            )
        )
    placed = []
    for file in files:
        if file.parts not in places:
            album.skipped[file.name] = say("It is not in the folder of a class.")
        elif places[file.parts].label not in taught:
            album.skipped[file.name] = say("It is a test photo of a class that has no training photos.")
        else:
            placed.append(file)
    for file, photo in _read(placed, album, progress).items():
        photo.filed, photo.is_test = places[file.parts]
        album.photos.append(photo)
    return album
