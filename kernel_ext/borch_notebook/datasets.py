"""Puts the data that `--with` names on a site: data sets and weights, each file checked by hash, and URLs."""

import gzip
import hashlib
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from . import copies, downloads, hub_models
from .catalogue import Extra, extras
from .errors import UsageError, note

_BUNDLED = "mnist"
_PATIENCE, _PATIENCE_UNASKED = 60, 5
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, OSError, EOFError, zlib.error)


def is_data(extra: str) -> bool:
    """Otherwise it is a package."""
    name, _, source = extra.partition("=")
    is_named = name in extras() and not source.startswith("=")
    return is_named or downloads.is_url(extra) or hub_models.is_model(extra)


def absolute(extra: str) -> str:
    """`extra` with its local path, if it has one, made absolute."""
    if downloads.is_url(extra):
        url, file = copies.split(extra)
        return f"{url}={file.resolve()}" if file else url
    name, _, source = extra.partition("=")
    is_local = source and name in extras() and not downloads.is_url(source)
    return f"{name}={Path(source).expanduser().resolve()}" if is_local else extra


def _is_intact(extra: Extra, name: str, file: Path) -> bool:
    if (expected := extra.files[name]) is None or downloads.has_hash(file, expected):
        return True
    if name not in extra.unpacked:
        return False
    algorithm, _, digest = extra.unpacked[name].partition(":")
    try:
        with gzip.open(file) as inside:
            return hashlib.file_digest(inside, algorithm).hexdigest() == digest
    except _DAMAGE:
        return False


def _unpack(extra: Extra, archive: Path, staging: Path) -> dict[str, Path]:
    """Takes members by their last name alone, so that no path in the archive decides where a file goes."""
    try:
        if str(extra.archive).endswith(".zip"):
            with zipfile.ZipFile(archive) as zipped:
                for path in zipped.namelist():
                    if (name := PurePosixPath(path).name) in extra.files:
                        with zipped.open(path) as packed, (staging / name).open("wb") as file:
                            shutil.copyfileobj(packed, file)
        else:
            with tarfile.open(archive) as members:
                for member in members:
                    name = PurePosixPath(member.name).name
                    if name in extra.files and member.isfile() and (contents := members.extractfile(member)):
                        (staging / name).write_bytes(contents.read())
    except _DAMAGE as error:
        raise UsageError(f"{extra.archive} is damaged or incomplete ({error}).") from None
    # Its members' hashes are what counts, where they are known.
    if None in extra.files.values() and not downloads.has_hash(archive, str(extra.archive_hash)):
        raise UsageError(
            f"{extra.archive} is not {extra.title}'s file: its hash is not {extra.archive_hash}."
        )
    return {file.name: file for file in staging.iterdir()}


def _from_folder(extra: Extra, folder: Path, staging: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is neither a folder nor an http(s) URL, so {extra.title} cannot be read.")
    if extra.archive and (archive := next(folder.rglob(extra.archive), None)):
        return _unpack(extra, archive, staging)
    files = {}
    for name in extra.files:
        # torchvision's own folder holds MNIST and Fashion-MNIST under the same file names.
        if found := sorted(filter(Path.is_file, folder.rglob(name))):
            files[name] = next((one for one in found if _is_intact(extra, name, one)), found[0])
    return files


def _download(extra: Extra, name: str, mirror: str | None, patience: float) -> Path:
    if mirror:
        return downloads.fetch_latest(f"{mirror.rstrip('/')}/{name}", patience)[0]
    expected = str(extra.archive_hash or extra.files[name])
    *first, last = [folder + name for folder in extra.mirrors] if extra.archive else extra.addresses(name)
    for url in first:
        try:
            return downloads.fetch(url, expected, patience)
        except UsageError as error:
            note(str(error))
    return downloads.fetch(last, expected, patience)


def _from_web(extra: Extra, mirror: str | None, staging: Path, patience: float) -> dict[str, Path]:
    if extra.archive:
        return _unpack(extra, _download(extra, extra.archive, mirror, patience), staging)
    files = {}
    for name in extra.files:
        try:
            files[name] = _download(extra, name, mirror, patience)
        except UsageError:
            if name not in extra.optional:
                raise
    return files


def _checked(extra: Extra, files: dict[str, Path], origin: str) -> dict[str, Path]:
    intact = {name: file for name, file in files.items() if _is_intact(extra, name, file)}
    for name, expected in extra.files.items():
        # A folder may hold only those of EMNIST's splits that a course uses.
        if name in intact or (expected is None and intact):
            continue
        if name in extra.elsewhere:
            note(f"Going on without {name}, a copy of {extra.elsewhere[name]}")
        elif name in extra.optional:
            continue
        elif name in files:
            raise UsageError(f"{name} from {origin} is not {extra.title}'s file: its hash is not {expected}.")
        else:
            url = extra.mirrors[0] + (extra.archive or name)
            raise UsageError(f"{origin} has no {name}, which {extra.title} needs. It is published at {url}")
    return intact


def _add_named(name: str, source: str, data_dir: Path, patience: float) -> None:
    extra = extras()[name]
    with tempfile.TemporaryDirectory() as scratch:
        if source and not downloads.is_url(source):
            files = _from_folder(extra, Path(source).expanduser(), Path(scratch))
        else:
            try:
                files = _from_web(extra, source or None, Path(scratch), patience)
            except downloads.DownloadError as error:
                raise UsageError(
                    f"{error} Download it some other way, and name its folder: --with {name}=FOLDER"
                ) from None
        for file_name, file in _checked(extra, files, source or extra.mirrors[0]).items():
            copies.put(file, data_dir, f"{name}/{file_name}", extra.addresses(file_name))
    notice = (
        f"{extra.title}\n\nCredit: {extra.credit}\nLicence: {extra.licence}\nSource: {extra.mirrors[0]}\n"
    )
    (data_dir / name / "CREDIT.txt").write_text(notice, encoding="utf-8")


def add(extra: str, data_dir: Path) -> None:
    """`extra` is `NAME`, `NAME=FOLDER`, `NAME=MIRROR`, `URL`, `URL=FILE` or `hf:ORG/NAME`."""
    name, _, source = extra.partition("=")
    if downloads.is_url(extra):
        copies.add(extra, data_dir)
    elif hub_models.is_model(extra):
        hub_models.add(extra, data_dir)
    elif extra != _BUNDLED:
        _add_named(name, source, data_dir, _PATIENCE)


def add_if_possible(name: str, data_dir: Path) -> bool:
    """For what nobody asked for by a flag. Returns whether it was added, which it is not if the site has it."""
    extra, present = extras()[name], copies.read_index(data_dir)
    own = [url for file in extra.files if file not in extra.elsewhere for url in extra.addresses(file)]
    if name == _BUNDLED or any(url in present or url.rpartition("/")[0] in present for url in own):
        return False
    try:
        _add_named(name, "", data_dir, _PATIENCE_UNASKED)
    except UsageError as error:
        note(f"Going on without {extra.title}. {error}")
        return False
    return True


def write_index(data_dir: Path) -> None:
    """Completes the index with the files that every site has."""
    mnist = extras()[_BUNDLED]
    copies.list_the_rest(data_dir, {f"{_BUNDLED}/{name}": mnist.addresses(name) for name in mnist.files})
