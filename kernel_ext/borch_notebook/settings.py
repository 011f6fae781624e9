"""`--set NAME=VALUE`: overrides for a notebook's cell of settings."""

import ast
from collections.abc import Sequence

from .errors import UsageError
from .notebooks import Notebook


def _literal(text: str) -> str:
    """Anything that is not a Python literal is a string, so a value never runs as code."""
    try:
        return repr(ast.literal_eval(text))
    except (ValueError, SyntaxError):
        return repr(text)


def _assignments(source: str) -> dict[str, ast.expr]:
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return {}
    return {
        target.id: statement.value
        for statement in statements
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def _replaced(source: str, old: ast.expr, new: str) -> str:
    lines = source.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: old.lineno - 1])) + old.col_offset
    end = sum(map(len, lines[: (old.end_lineno or 1) - 1])) + (old.end_col_offset or 0)
    return source.encode()[:start].decode() + new + source.encode()[end:].decode()


def apply(notebook: Notebook, overrides: Sequence[str]) -> None:
    """The settings are in the cell tagged `parameters`, or else in the first code cell."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cell = next(
        (cell for cell in cells if "parameters" in cell.metadata.get("tags", [])), cells[0] if cells else None
    )
    for override in overrides:
        name, equals, value = override.partition("=")
        known = _assignments(cell.source) if cell else {}
        if not equals:
            raise UsageError(f"--set {override}: write it as NAME=VALUE.")
        if cell is None or name not in known:
            raise UsageError(
                f"--set {name}: the cell of settings has no such name. It sets: {', '.join(known) or 'nothing'}."
            )
        cell.source = _replaced(cell.source, known[name], _literal(value))
