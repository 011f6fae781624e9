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
        except (SyntaxError, UnicodeError) as error:
            raise UsageError(f"{path} is not Python source in UTF-8: {error}") from None
    if path.suffix.lower() != ".ipynb":
        raise UsageError(f"{path} is neither a notebook (.ipynb) nor a script (.py).")
    try:
        return _parse(content)
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"{path} is not a valid notebook: {reason}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _parse(content: bytes) -> Notebook:
    """Takes no more than the browser can open, so that a notebook that passes the build opens in class."""
    fields = json.loads(content.decode("utf-8-sig"), parse_constant=_refuse_constant)
    if isinstance(fields, dict) and fields.get("nbformat") in (1, 2, 3):
        raise ValueError("its format is older than 4. Open and save it in Jupyter to convert it")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        notebook = nbformat.reader.reads(json.dumps(fields))
        # Colab and editors add keys of their own, which Jupyter tolerates.
        nbformat.validate(notebook, relax_add_props=True)
    return notebook
