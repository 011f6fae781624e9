"""Shift+Tab, on all that Tab completes. IPython alone would take `model[0].weight` for `model.weight`."""

import re
from typing import Any

from IPython.core import guarded_eval
from IPython.utils.tokenutil import token_at_cursor
from pyodide_kernel import ipython_shell as shell

_BRACKETS = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]"
# A name and its lookups, up to the last subscript that has an attribute.
_SUBSCRIPTED = re.compile(rf"(?<![\w.])[^\W\d]\w*(?:\.\w+|{_BRACKETS})*{_BRACKETS}(?=\.\w)")


def _expression_at(code: str, cursor: int) -> str:
    """IPython finds the name, once each subscripted expression is disguised as one."""
    disguised: dict[str, str] = {}

    def disguise(match: re.Match[str]) -> str:
        if match.start() <= cursor < match.end():
            return match[0]
        name = chr(0x4E00 + len(disguised)).rjust(len(match[0]), "_")
        disguised[name] = match[0]
        return name

    head, dot, rest = token_at_cursor(_SUBSCRIPTED.sub(disguise, code), cursor).partition(".")
    return disguised.get(head, head) + dot + rest


def inspect(code: str, cursor: int, detail_level: int) -> dict[str, Any]:
    expression = _expression_at(code, cursor)
    owner, _, name = expression.rpartition(".")
    if not owner:
        return shell.kernel.inspect(code, cursor, detail_level)
    try:
        context = guarded_eval.EvaluationContext(shell.user_ns, shell.user_global_ns, "limited")
        names = {"owner": guarded_eval.guarded_eval(owner, context)}
    except Exception:
        # Along a chain of plain names, Jupyter's help evaluates what Tab does not.
        if "[" not in owner:
            return shell.kernel.inspect(code, cursor, detail_level)
        names = {}
    found = shell._ofind(f"owner.{name}", [("Interactive", names)])
    data = (
        shell.inspector._get_info(found.obj, expression, info=found, detail_level=detail_level)
        if found.found
        else {}
    )
    return {"status": "ok", "found": found.found, "data": data, "metadata": {}}
