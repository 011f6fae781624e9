"""What `test`, `[ ]` and `[[ ]]` can ask."""

import operator
import os
from collections.abc import Callable

from .paths import has_false_slash
from .process import Failure, integer


def _exists(path: str) -> bool:
    return os.path.exists(path) and not has_false_slash(path)


UNARY: dict[str, Callable[..., bool]] = {
    "-e": _exists,
    "-f": lambda path: _exists(path) and os.path.isfile(path),
    "-d": os.path.isdir,
    "-s": lambda path: _exists(path) and os.path.getsize(path) > 0,
    "-n": bool,
    "-z": operator.not_,
}


def _on_integers(compare: Callable[[int, int], bool]) -> Callable[[str, str], bool]:
    return lambda a, b: compare(integer(a), integer(b))


BINARY: dict[str, Callable[..., bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    **{f"-{name}": _on_integers(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}


def holds(words: list[str]) -> bool:
    match words:
        case [] | [_]:
            return any(words)
        case [left, sign, right] if sign in BINARY:
            return BINARY[sign](left, right)
        case ["!", *rest]:
            return not holds(rest)
        case [sign, operand] if sign in UNARY:
            return UNARY[sign](operand)
    raise Failure(f"{' '.join(words)}: not a condition")
