"""Media types that are the same on every machine.

`mimetypes.guess_type` asks the Windows registry, where programs record scripts as text and tables as Excel's.
"""

import mimetypes

UNKNOWN = "application/octet-stream"
_NOT_IN_EVERY_PYTHON = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".md": "text/markdown",
    ".ttf": "font/ttf",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}
_table = mimetypes.MimeTypes()
for _suffix, _kind in _NOT_IN_EVERY_PYTHON.items():
    _table.add_type(_kind, _suffix)


def of(name: str) -> str:
    kind, packing = _table.guess_type(name)
    return kind if kind and not packing else UNKNOWN
