"""The parts that the app's steps are made of. app.js sends Python the `data-` attributes of one that is used."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from torch._zip_names import Names

from ..language import say
from .markup import Child, Markup, tag
from .photos import Photo, Skipped

CARDS_A_PAGE = 48

Item = TypeVar("Item")


def row(place: str, *children: Child) -> Markup:
    """The progress or the error of a control appears at the end of the place that holds it."""
    return tag("div", children, class_="wb-row", data_place=place)


def button(
    label: str, action: str, about: object = "", *, main: bool = False, disabled: bool = False
) -> Markup:
    style = "wb-main" if main else False
    return tag("button", label, data_action=action, data_about=about, class_=style, disabled=disabled)


def menu(name: str, action: str, about: object, options: dict[str, str], chosen: str) -> Markup:
    """`options` go from a value to its text."""
    items = (tag("option", text, value=value, selected=value == chosen) for value, text in options.items())
    return tag("select", items, aria_label=name, data_action=action, data_about=about)


def drop_zone(step: str, invitation: str, *more: Child) -> Markup:
    def chooser(label: str, **kind: bool) -> Markup:
        field = tag("input", type="file", data_action="drop", data_about=step, **kind)
        return tag("label", label, field, class_="wb-chooser")

    choosers = (
        chooser(say("Choose files"), multiple=True),
        chooser(say("Choose a folder"), webkitdirectory=True),
    )
    return tag("div", tag("p", invitation), row(step, choosers, more), class_="wb-drop")


def encoding_menu(step: str, names: Names | None) -> Markup | None:
    if names is None or (names.encoding == "utf-8" and not names.are_ambiguous):
        return None
    if names.are_ambiguous:
        sentence = say(
            "The zip does not say which encoding its names are in. Choose the one that reads right."
        )
    else:
        sentence = say("If the names look wrong, choose another encoding.")
    options = {encoding: f"{text} ({encoding})" for encoding, text in names.readings.items()}
    chooser = menu(say("Encoding of the names"), "encoding", step, options, names.encoding)
    return row(f"{step}-encoding", tag("p", sentence, class_=names.are_ambiguous and "wb-note"), chooser)


def skipped_files(skipped: Skipped) -> Markup | None:
    if not skipped:
        return None
    items = (tag("li", f"{name}: {reason}") for name, reason in sorted(skipped.items()))
    heading = say("Files that were skipped: {count:,}", count=len(skipped))
    return tag("div", tag("b", heading), tag("ul", items, tabindex=0), class_="wb-note wb-skipped")


def picture(photo: Photo) -> Markup:
    return tag("img", src=photo.thumbnail, alt=photo.name, title=photo.name)


def table(heading: Sequence[str], rows: Sequence[Sequence[Child]]) -> Markup:
    lines = (tag("tr", (tag("td", cell) for cell in cells)) for cells in rows)
    return tag("table", tag("tr", (tag("th", cell) for cell in heading)), lines)


def cards(name: str, items: Sequence[Item], card: Callable[[Item], Markup], pages: dict[str, int]) -> Markup:
    """One page of them. `pages` has the page that the user turned each list to."""
    last = max(len(items) - 1, 0) // CARDS_A_PAGE
    page = min(pages.get(name, 0), last)
    start = page * CARDS_A_PAGE
    shown = items[start : start + CARDS_A_PAGE]
    pager = row(
        f"{name}-pages",
        button(say("Previous"), "turn", f"{name} {page - 1}", disabled=page == 0),
        say("{first:,} to {last:,} of {count:,}", first=start + 1, last=start + len(shown), count=len(items)),
        button(say("Next"), "turn", f"{name} {page + 1}", disabled=page == last),
    )
    return tag(
        "div", pager if last else None, tag("div", map(card, shown), class_="wb-cards"), data_list=name
    )
