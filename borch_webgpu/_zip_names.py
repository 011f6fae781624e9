"""The encoding of the names in a zip. macOS writes UTF-8 and Windows its own code page, and neither says so."""

import zipfile
from typing import IO, NamedTuple

_ENCODINGS = ("utf-8", "cp949", "cp932", "gb18030", "big5", "cp437", "cp850", "cp852", "cp866")
_NAMED_IN_UTF8 = 0x800
_SHOWN = 30


class Names(NamedTuple):
    encoding: str
    """The likeliest."""
    readings: dict[str, str]
    """How the names begin in each encoding that they could be in."""
    are_ambiguous: bool

    def doubt(self, path: str) -> str:
        choices = ", ".join(f"{text!r} in {encoding}" for encoding, text in self.readings.items())
        return f"{path} does not say which encoding its names are in. They could be {choices}."


def _names_in(archive: zipfile.ZipFile) -> Names:
    """`archive` was opened with no `metadata_encoding`, so cp437 gives each name's bytes back."""
    unmarked = dict.fromkeys(
        name.encode("cp437")
        for member in archive.infolist()
        # The two differ where an extra field has the name in UTF-8.
        if not member.flag_bits & _NAMED_IN_UTF8 and member.filename == member.orig_filename
        for name in member.filename.split("/")
        if not name.isascii()
    )
    if not unmarked:
        return Names("cp437", {}, False)
    import chardet

    content = b" ".join(unmarked)
    guesses: dict[str, tuple[str, float]] = {}
    for guess in chardet.detect_all(
        content, ignore_threshold=True, include_encodings=_ENCODINGS, no_match_encoding="cp437"
    ):
        encoding = str(guess["encoding"]).lower()
        guesses.setdefault(content.decode(encoding, "replace"), (encoding, guess["confidence"]))
    (encoding, lead), (_, second), *_ = *guesses.values(), ("", -1.0)
    readings = {name: text[:_SHOWN] for text, (name, _) in guesses.items()}
    # Names are short, so no reading scores high by itself. One has to be well ahead, or all but alone.
    return Names(encoding, readings, lead <= min(2 * second + 0.02, 20 * second))


def open_zip(file: str | IO[bytes], encoding: str | None = None) -> tuple[zipfile.ZipFile, Names]:
    """The zip with its names read in `encoding`, or else in the likeliest, and what is known of them."""
    archive = zipfile.ZipFile(file)
    names = _names_in(archive)
    if encoding:
        names = names._replace(encoding=encoding, are_ambiguous=False)
    if not names.readings:
        return archive, names
    archive.close()
    return zipfile.ZipFile(file, metadata_encoding=names.encoding), names
