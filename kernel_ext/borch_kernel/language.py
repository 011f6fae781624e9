"""The kernel's notices, in the interface's language. Exceptions, pip and the shell stay English."""

import os

import _borch_host as host


def set_language(tag: str) -> None:
    """The lessons' helpers follow `LANGUAGE`, as gettext does."""
    os.environ["LANGUAGE"] = tag.replace("-", "_")


def say(english: str, /, **values: object) -> str:
    """`english` is a format string. Its Korean is in `kernel_ext/translations/ko`."""
    return str(host.translated(english)).format(**values)
