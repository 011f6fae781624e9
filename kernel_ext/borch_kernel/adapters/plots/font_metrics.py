"""Each kernel lists matplotlib's fonts anew. That needs only the headers of its 60 PostScript metric files."""

import io
from typing import IO, Any


def adapt(afm: Any) -> None:
    read_whole = afm.AFM.__init__

    def read_header(self: Any, file: IO[bytes]) -> None:
        self._unread = file.read()
        self._header = afm._parse_header(io.BytesIO(self._unread))

    def read_on_demand(self: Any, name: str) -> Any:
        if content := vars(self).pop("_unread", None):
            read_whole(self, io.BytesIO(content))
        return object.__getattribute__(self, name)

    afm.AFM.__init__, afm.AFM.__getattr__ = read_header, read_on_demand
