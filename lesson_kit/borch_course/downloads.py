"""Results that leave the notebook."""

import csv
import html
import io
from collections.abc import Iterable
from pathlib import Path

from borch_plot.svg import data_url

from .language import say

LARGEST_LINK = 20_000_000


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A spreadsheet opens this with Korean intact, and runs none of its cells as a formula."""

    def as_text(cell: object) -> object:
        return (
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
        )

    csv.writer(text := io.StringIO()).writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def write_csv(path: str | Path, rows: Iterable[Iterable[object]]) -> None:
    Path(path).write_bytes(csv_bytes(rows))


class Download:
    """Shows as a link that saves the file. The file is inside the link, so it goes nowhere else."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.size = self.path.stat().st_size

    def __repr__(self) -> str:
        how = say("right-click it in the file browser, and choose Download")
        return f"{self.path} ({say('{size:,} bytes', size=self.size)}): {how}"

    def _repr_html_(self) -> str | None:
        if self.size > LARGEST_LINK:
            return None
        name, url = html.escape(self.path.name), data_url("application/octet-stream", self.path.read_bytes())
        label, size = say("Download {name}", name=name), say("{size:,} bytes", size=self.size)
        return f'<a download="{name}" href="{url}">{label}</a> ({size})'
