"""What the command tells its user, without a traceback."""

import sys
from collections.abc import Sequence

NOTE = "note: "


class UsageError(Exception):
    """Something that the user can put right. The message says what."""


def note(message: str) -> None:
    """Marked, so that `build` can pass it on from among JupyterLite's own log."""
    for line in message.splitlines():
        print(NOTE + line, file=sys.stderr, flush=True)


def briefly(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
