"""Reads notebooks and scripts, and says by name what is wrong with one."""

import importlib.util
import json
import warnings
from pathlib import Path
from typing import Any

import nbformat

from .errors import UsageError

Notebook = Any


def read(path: Path) -> Notebook:
    """A `.py` file becomes a notebook of one cell."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if path.suffix.lower() == ".py":
        try:
            return nbformat.v4.new_notebook(
                cells=[nbformat.v4.new_code_cell(importlib.util.decode_source(content))]
            )
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise UsageError(f"{path} is not Python source in UTF-8: {error}") from None
    if path.suffix.lower() != ".ipynb":
        raise UsageError(f"{path} is neither a notebook (.ipynb) nor a script (.py).")
    try:
        return _parse(content)
    except (
        ValueError,
        AttributeError,
        KeyError,
        TypeError,
        OverflowError,
        RecursionError,
        nbformat.ValidationError,
    ) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"{path} is not a valid notebook: {reason}") from None


def code_cells(notebook: Notebook) -> dict[int, Any]:
    """Those with something to run, by their place among all cells, which Jupyter's status bar shows."""
    numbered = enumerate(notebook.cells, 1)
    return {number: cell for number, cell in numbered if cell.cell_type == "code" and cell.source.strip()}


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _refuse_constants(value: object, where: str) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValueError(f"{where} holds NaN or Infinity, which is not JSON") from None


def _mapping(value: object) -> dict[str, Any]:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def _cell(fields: object, number: int) -> dict[str, Any]:
    cell = _mapping(fields)
    source = cell.get("source", "")
    if not isinstance(cell.get("cell_type"), str):
        raise ValueError(f"cell {number} has no cell_type")
    if not isinstance(source, str) and not _is_list_of(source, str):
        raise ValueError(f"the source of cell {number} is not text")
    if not _is_list_of(cell.get("outputs", []), dict):
        raise ValueError(f"the outputs of cell {number} are not a list of outputs")
    _refuse_constants(cell, f"cell {number}")
    if cell["cell_type"] == "code":
        cell = {"outputs": [], "execution_count": None} | cell
    return cell | {"source": "".join(source), "metadata": _mapping(cell.get("metadata"))}


def _parse(content: bytes) -> Notebook:
    """Refuses what the page's `notebook-format.ts` refuses, so that a notebook that builds opens in class.

    The schema is no guide: Jupyter opens notebooks that break it, and editors write them.
    """
    fields = _mapping(json.loads(content.decode("utf-8-sig")))
    version = float(fields.get("nbformat", 4))
    if version == 3:
        with warnings.catch_warnings(action="ignore"):
            fields = nbformat.convert(nbformat.v3.to_notebook_json(fields), 4)
    elif version != 4:
        raise ValueError(f"its format is {version:g}, and only 3 and 4 can be read")
    if not isinstance(fields.get("cells"), list):
        raise ValueError("it has no list of cells")
    cells = [_cell(cell, number) for number, cell in enumerate(fields["cells"], 1)]
    rest = {"nbformat_minor": 4} | fields | {"nbformat": 4, "metadata": _mapping(fields.get("metadata"))}
    _refuse_constants(rest | {"cells": []}, "its metadata")
    return nbformat.from_dict(rest | {"cells": cells})
