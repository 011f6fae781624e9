"""Zips as other programs write them."""

import io
import zipfile


def zipped(files, encoding=None):
    """With an `encoding`, names are written in it and are not marked as UTF-8."""

    class Unmarked(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        for name, data in files.items():
            members.writestr(Unmarked(name) if encoding else name, data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()
