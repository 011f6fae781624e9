"""Lets Python's collector see the cycles that pass through the runtime, such as a model, its weight, and a hook.

While it runs, a lent object that the runtime holds only for one tensor's sake is held by that tensor alone.
"""

import gc
import weakref
from typing import Any

from . import bridge
from .handles import Lent, lent_objects, parse

_borrowers: dict[int, "weakref.ref[Any]"] = {}
_moved: list["weakref.ref[Any]"] = []


def are_loans_moved() -> bool:
    """While they are, no other task may run: it could not find its hooks."""
    return bool(_moved)


def lend_for(tensor: Any, value: Any) -> Lent:
    loan = Lent(value)
    _borrowers[loan.id] = weakref.ref(tensor)
    weakref.finalize(value, _borrowers.pop, loan.id, None)
    if _around_collection not in gc.callbacks:
        gc.callbacks.append(_around_collection)
    return loan


def _around_collection(phase: str, details: dict[str, int]) -> None:
    if phase == "stop":
        for reference in _moved:
            if (tensor := reference()) is not None:
                lent_objects.update(vars(tensor).pop("_loans", {}))
        _moved.clear()
    elif _borrowers and details["generation"] > 0:
        for lent_id in parse(bridge.held_for_one_tensor(), 0)[0]:
            if lent_id in _borrowers and (tensor := _borrowers[lent_id]()) is not None:
                vars(tensor).setdefault("_loans", {})[lent_id] = lent_objects.pop(lent_id)
                _moved.append(_borrowers[lent_id])
