"""What the command tells its user, without a traceback."""

import sys

NOTE = "note: "


class UsageError(Exception):
    """Something that the user can put right. The message says what."""


def note(message: str) -> None:
    """Marked, so that `build` can pass it on from among JupyterLite's own log."""
    for line in message.splitlines():
        print(NOTE + line, file=sys.stderr, flush=True)
