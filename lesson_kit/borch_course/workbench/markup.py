"""Builds HTML in which every plain string stays text."""

import html
from collections.abc import Iterable
from typing import TypeAlias


class Markup(str):
    """HTML that is to be used as it is."""


Child: TypeAlias = str | None | Iterable["Child"]


def joined(child: Child) -> Markup:
    if isinstance(child, Markup):
        return child
    return Markup(html.escape(child) if isinstance(child, str) else "".join(map(joined, child or ())))


def tag(name: str, /, *children: Child, **attributes: object) -> Markup:
    """`data_place` is `data-place` and `class_` is `class`. An attribute that is False is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape("" if value is True else str(value))}"'
        for key, value in attributes.items()
        if value is not False
    )
    return Markup(f"<{name}{written}>" + ("" if name in ("img", "input") else f"{joined(children)}</{name}>"))
