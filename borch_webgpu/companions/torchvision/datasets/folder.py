"""The user's own files, in a folder or a zip that has a folder for each class."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .. import _archive, _image_files, _pil
from .._layout import IMG_EXTENSIONS, UNREADABLE_IMAGES, is_clutter, wrapper_of
from .vision import Transform, VisionDataset


class _Entry(NamedTuple):
    parts: tuple[str, ...]
    """The names on the way from the root. They are composed, since macOS spells Korean and accents apart."""
    path: str
    is_folder: bool = False


def _walk(folder: str, parts: tuple[str, ...] = ()) -> Iterator[_Entry]:
    for child in os.scandir(folder):
        if not is_clutter(child.name):
            entry = _Entry((*parts, unicodedata.normalize("NFC", child.name)), child.path, child.is_dir())
            yield entry
            if entry.is_folder:
                yield from _walk(entry.path, entry.parts)


def _list_archive(archive: _archive.Archive, folder: str) -> Iterator[_Entry]:
    prefix = f"{folder}/" if folder else ""
    for name in archive.members:
        parts = tuple(name.removeprefix(prefix).split("/"))
        if name.startswith(prefix) and not any(map(is_clutter, parts)):
            yield _Entry(parts, f"{archive.path}/{name}")


def default_loader(path: str | os.PathLike[str]) -> "_pil.Image.Image":
    """The RGB image in a file, turned upright if it is a photo that was taken sideways."""
    data = _archive.read_file(path)
    try:
        with _image_files.opened(data) as image:
            _image_files.turn_upright(image)
            return image.convert("RGB")
    except _image_files.Unreadable as error:
        raise OSError(f"Cannot read the image {path}: {error}.") from None


pil_loader = default_loader


class DatasetFolder(VisionDataset):
    """Samples in `root/<class>/...`. A file is read only when its sample is asked for.

    `root` is a folder, a zip file, or a folder in a zip file such as `photos.zip/train`. `encoding` is that of
    the names in a zip that does not say, and is needed only where it cannot be told from them.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        loader: Callable[[str], Any],
        extensions: str | tuple[str, ...] | None = None,
        transform: Transform = None,
        target_transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        encoding: str | None = None,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("Both extensions and is_valid_file cannot be None or not None at the same time")
        self.loader, self.extensions = loader, extensions
        self._archive: _archive.Archive | None = None
        self._entries = self._list(os.fspath(self.root), encoding)
        files = self._valid_files(is_valid_file)
        self._wrapper = wrapper_of([file.parts for file in files])
        depth = len(self._wrapper)
        self._check_names()
        self.classes, self.class_to_idx = self.find_classes(self.root)
        files = [file for file in files if self._class_of(file) in self.class_to_idx]
        files.sort(key=lambda file: (file.parts[depth], "/".join(file.parts[:-1]), file.parts[-1]))
        empty = self.class_to_idx.keys() - {file.parts[depth] for file in files}
        if empty and not allow_empty:
            hint = (
                f"Supported extensions are: {', '.join(extensions)}" if isinstance(extensions, tuple) else ""
            )
            raise FileNotFoundError(f"Found no valid file for the classes {', '.join(sorted(empty))}. {hint}")
        self.samples = [(file.path, self.class_to_idx[file.parts[depth]]) for file in files]
        self.targets = [target for _, target in self.samples]

    def _list(self, root: str, encoding: str | None) -> list[_Entry]:
        if inside := _archive.split(root):
            # Held here so that it stays open for as long as the data set lives.
            self._archive = _archive.opened(inside[0], encoding)
            return list(_list_archive(self._archive, inside[1]))
        spellings = (root, *(unicodedata.normalize(form, root) for form in ("NFC", "NFD")))
        if folder := next(filter(os.path.isdir, spellings), None):
            return list(_walk(folder))
        zipped = f"{root.rstrip('/')}.zip"
        hint = f" There is a {zipped}, which can be the root as it is." if os.path.isfile(zipped) else ""
        raise FileNotFoundError(f"There is no folder or zip file {root!r}.{hint}")

    def _check_names(self) -> None:
        """A file's name can be a guess, but not that of a class, or of the folder that was asked for.

        Korean is let through: its names are often two syllables, too few to be sure of, and seldom misread.
        """
        if self._archive is None or not (names := self._archive.names).are_ambiguous:
            return
        doubt = f"{names.doubt(self._archive.path)} Name the right one, as in encoding={names.encoding!r}."
        is_class_guessed = not all(
            name.isascii() for name in filter(None, map(self._class_of, self._entries))
        )
        if not self._entries or (is_class_guessed and names.encoding != "cp949"):
            raise ValueError(doubt)
        print(doubt, file=sys.stderr)

    def _valid_files(self, is_valid_file: Callable[[str], bool] | None) -> list[_Entry]:
        def is_valid(path: str) -> bool:
            return is_valid_file(path) if is_valid_file else path.lower().endswith(self.extensions or ())

        valid, unreadable = [], Counter[str]()
        for entry in self._entries:
            if not entry.is_folder and is_valid(entry.path):
                valid.append(entry)
            elif self.extensions is IMG_EXTENSIONS and entry.path.lower().endswith(UNREADABLE_IMAGES):
                unreadable[os.path.splitext(entry.path)[1].lower()] += 1
        for extension, count in unreadable.items():
            notice = f"Leaving out {count} {extension} file(s) in {self.root}. Export them as JPEG or PNG."
            print(notice, file=sys.stderr)
        return valid

    def _class_of(self, entry: _Entry) -> str | None:
        depth = len(self._wrapper)
        is_inside = entry.parts[:depth] == self._wrapper
        return entry.parts[depth] if is_inside and len(entry.parts) + entry.is_folder > depth + 1 else None

    def find_classes(self, directory: str | os.PathLike[str]) -> tuple[list[str], dict[str, int]]:
        """The classes in alphabetical order, and the index of each. A subclass may choose others."""
        classes = sorted(set(filter(None, map(self._class_of, self._entries))))
        if not classes:
            raise FileNotFoundError(f"Couldn't find any class folder in {directory}.")
        return classes, {name: index for index, name in enumerate(classes)}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return self._transformed(self.loader(path), target)


class ImageFolder(DatasetFolder):
    """JPEG, PNG, WebP, BMP, GIF and PPM images in `root/<class>/...`, where `root` is a folder or a zip file.

    Hidden files and `__MACOSX` are passed over, and so is a folder that only wraps those of the classes.
    A zip may be 1 GB, unpack to 2 GB, and hold 200,000 files of up to 100 MB.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        transform: Transform = None,
        target_transform: Transform = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        encoding: str | None = None,
    ) -> None:
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(
            root,
            loader,
            extensions,
            transform,
            target_transform,
            is_valid_file,
            allow_empty,
            encoding=encoding,
        )
        self.imgs = self.samples
