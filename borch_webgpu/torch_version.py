"""A version that is text, and compares as a version. Checkpoints name this class, in a module of this name."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

__all__ = ["TorchVersion"]

_VERSION = re.compile(
    r"v?(?P<release>\d+(\.\d+)*)([._-]?(?P<stage>a|b|rc)(?P<pre>\d*))?"
    r"([._-]?post(?P<post>\d*))?([._-]?dev(?P<dev>\d*))?(\+(?P<local>[\w.-]+))?"
)
# Before and after every stage of a pre-release.
_DEVELOPMENT, _FINAL = "", "z"


def _rank(version: Any) -> tuple[Any, ...] | None:
    """Orders as Python's packages do. None for what is no version."""
    if isinstance(version, Iterable) and not isinstance(version, str):
        version = ".".join(map(str, version))
    found = _VERSION.fullmatch(version.strip().lower()) if isinstance(version, str) else None
    if found is None:
        return None
    release = [int(number) for number in re.sub(r"(\.0+)+$", "", found["release"]).split(".")]
    pre, post, dev = (None if text is None else int(text or 0) for text in found.group("pre", "post", "dev"))
    stage = found["stage"] or (_DEVELOPMENT if post is None and dev is not None else _FINAL)
    later = -1 if post is None else post, math.inf if dev is None else dev
    return release, stage, pre or 0, *later, found["local"] or ""


def _comparison(holds: Callable[[Any, Any], bool]) -> Any:
    def compare(self: str, other: Any) -> Any:
        ours, theirs = _rank(self), _rank(other)
        return holds(ours, theirs) if ours and theirs else holds(str(self), other)

    return compare


class TorchVersion(str):
    """As text, 2.13 would come before 2.2."""

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)
    )
