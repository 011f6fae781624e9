"""Wheels that are named by their place: `name @ URL`, `name @ FILE` or `FILE.whl`."""

import hashlib
import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from .. import cache, downloads
from ..errors import UsageError
from . import runtime

_LOCAL = re.compile(r"([\w.-]+(?:\[.*?\])?\s*@\s*)?(.+\.whl)")


def absolute(text: str) -> str:
    """A wheel on this machine as `name @ file:///...`, and any other text as it is."""
    local = _LOCAL.fullmatch(text)
    if local is None or re.match(r"[a-z+]{2,}:", local[2], re.I):
        return text
    path = Path(local[2]).expanduser().resolve()
    name = local[1] or f"{path.name.partition('-')[0]} @ "
    return name + path.as_uri()


def _check_name(file_name: str, requirement: Requirement) -> None:
    try:
        name, _, _, tags = parse_wheel_filename(file_name)
    except InvalidWheelFilename:
        raise UsageError(
            f"{requirement}: that is not the name of a wheel, and the builder makes none. `pip wheel` does."
        ) from None
    if name != canonicalize_name(requirement.name):
        raise UsageError(f"{requirement}: that is a wheel of {name}.")
    if not runtime.can_run(tags):
        raise UsageError(f"{requirement}: that wheel does not run in a browser.")


def _is_wheel(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return any(re.fullmatch(r"[^/]+\.dist-info/METADATA", name) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def wheel_for(requirement: Requirement) -> Path:
    url = str(requirement.url)
    parts = urlsplit(url)
    file_name = unquote(parts.path).rpartition("/")[2]
    _check_name(file_name, requirement)
    # On Windows, a file on a network drive has its server for a host.
    server = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    file = (
        downloads.fetch_latest(url)[0] if downloads.is_url(url) else Path(url2pathname(server + parts.path))
    )
    if not _is_wheel(file):
        raise UsageError(f"{requirement}: there is no wheel at that place.")
    algorithm, _, digest = parts.fragment.partition("=")
    if algorithm in hashlib.algorithms_guaranteed and not downloads.has_hash(file, f"{algorithm}:{digest}"):
        raise UsageError(f"{requirement}: the wheel has another hash.")
    # A download has lost its name, which says what a wheel is.
    target = cache.folder("direct") / hashlib.sha256(file.read_bytes()).hexdigest()[:16] / file_name
    with cache.entry(target) as partial:
        shutil.copyfile(file, partial)
    return target
