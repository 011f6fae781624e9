"""The bundled notebooks, made ready for a test."""

import re
from pathlib import Path

from borch_notebook import notebooks, settings

COURSE = Path(__file__).parents[2] / "notebooks"


def lesson(name, overrides, solved):
    """The notebook with those settings, and how many exercises it has."""
    notebook = notebooks.read(COURSE / f"{name}.ipynb")
    settings.apply(notebook, overrides.split())
    exercises, solutions = (
        [c for c in notebook.cells if tag in c.metadata.get("tags", [])] for tag in ("exercise", "solution")
    )
    for exercise, solution in zip(exercises, solutions, strict=True):
        if solved:
            exercise.source = re.search(r"```python\n(.*)\n```", solution.source, re.S)[1]
    return notebook, len(exercises)
