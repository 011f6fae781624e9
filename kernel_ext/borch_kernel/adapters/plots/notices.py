"""Keeps from a student the notices that they can do nothing about."""

import logging
from typing import Any


def _never(logger: str, start: str) -> None:
    logging.getLogger(logger).addFilter(lambda record: not record.getMessage().startswith(start))


def _once(logger: str, start: str) -> None:
    said: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        repeated = message in said
        if message.startswith(start):
            said.add(message)
        return not repeated

    logging.getLogger(logger).addFilter(is_news)


def _allow_floats(api: Any) -> None:
    """Compiled with a recent pybind11, matplotlib takes its own ints for floats, and warns at each text."""
    warn = api.warn_deprecated

    def warn_of_others(*args: Any, **details: Any) -> None:
        if details.get("obj_type") != "parameter as float":
            warn(*args, **details)

    api.warn_deprecated = warn_of_others


def quieten(matplotlib: Any) -> None:
    _allow_floats(matplotlib._api)
    _never("matplotlib.font_manager", "Matplotlib is building the font cache")
    # A tab has no system fonts, and an absent one is reported for each piece of text at each draw.
    _once("matplotlib.font_manager", "findfont: ")
    # Pillow writes what it can, and `animations` refuses the rest.
    _never("matplotlib.animation", "MovieWriter ")
