"""What the app shows of a project, step by step."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from torch._zip_names import Names

from ..language import say
from .controls import button, cards, drop_zone, encoding_menu, menu, picture, row, skipped_files, table
from .markup import Child, Markup, joined, tag
from .photos import Album, Photo
from .project import Project, Sorted
from .training import Verdict

EXAMPLES = 6


@dataclass
class Screen:
    """What is shown besides the project."""

    pages: dict[str, int] = field(default_factory=dict)
    names: dict[str, Names | None] = field(default_factory=dict)
    """Of the zip that each step was last given."""
    refused: Album | None = None
    """What was last dropped, if it could not be learned from."""


def _classes(album: Album) -> Child:
    by_class = defaultdict[str, list[Photo]](list)
    for photo in album.photos:
        by_class[photo.filed].append(photo)

    def line(name: str) -> Markup:
        tests = sum(photo.is_test for photo in by_class[name])
        count = say("Photos: {count:,}", count=len(by_class[name]) - tests)
        count += say(", and for testing: {count:,}", count=tests) if tests else ""
        examples = tag("div", map(picture, by_class[name][:EXAMPLES]))
        return tag("li", tag("b", name), " ", tag("span", count), examples)

    return (
        tag("h3", album.title),
        tag("ul", map(line, album.classes), class_="wb-classes"),
        skipped_files(album.skipped),
    )


def _photos(project: Project | None, screen: Screen) -> Child:
    zips = {path.name: path.name for path in sorted(Path().glob("*.[zZ][iI][pP]"))}
    beside = say("A zip beside this notebook")
    return (
        drop_zone(
            "teach",
            say("Drop a zip or a folder here, with one folder of photos for each class inside it."),
            menu(beside, "open", "", {"": f"{beside}…", **zips}, "") if zips else None,
            button(say("Try a sample"), "sample", "teach"),
        ),
        encoding_menu("teach", screen.names.get("teach")),
        skipped_files(screen.refused.skipped) if screen.refused else None,
        _classes(project.album) if project else None,
    )


def _scores(project: Project) -> Child:
    answers = defaultdict[str, Counter[str]](Counter)
    hits: dict[bool, list[bool]] = {False: [], True: []}
    for index, label, verdict in project.judged():
        answers[label][verdict.answer] += 1
        hits[project.album.photos[index].is_test].append(verdict.answer == label)
    own, tests = (
        {"right": sum(hit), "count": len(hit), "share": sum(hit) / max(len(hit), 1)} for hit in hits.values()
    )
    rows = [
        (
            label,
            f"{counts[label]:,} / {counts.total():,}",
            ", ".join(f"{other} ({count})" for other, count in counts.most_common() if other != label),
        )
        for label, counts in sorted(answers.items())
    ]
    on_tests = say("On your test photos it is right for {right:,} of {count:,} ({share:.1%}).", **tests)
    on_own = say(
        "Judged by models that never saw them, {right:,} of your {count:,} photos are sorted right ({share:.1%}).",
        **own,
    )
    return (
        tag("p", on_own, " ", on_tests if tests["count"] else None, class_="wb-score"),
        table((say("Class"), say("Right"), say("Taken for")), rows),
    )


def _training(project: Project) -> Child:
    start = row("train", button(say("Train"), "train", main=project.outcome is None))
    if project.outcome is None:
        return start
    if project.outcome.checkpoint["network"] == "resnet18":
        network = say(
            "The model is ResNet-18, which has seen a million photos, with a last layer trained on yours."
        )
    else:
        network = say(
            "This site does not carry ResNet-18, so a small network learned from nothing. That suits drawings and "
            "simple shapes. For real photos, ask for a site that is built --with resnet18."
        )
    return start, _scores(project), tag("p", network)


def _says(verdict: Verdict) -> Markup:
    return tag("b", say("Model: {answer} ({chance:.0%})", answer=verdict.answer, chance=verdict.chance))


def _review_card(project: Project, list_name: str, index: int) -> Markup:
    photo, verdict = project.album.photos[index], project.verdict_on(index)
    label = project.label_of(photo)
    options = {**{name: name for name in project.album.classes}, "": say("Leave it out")}
    return tag(
        "div",
        picture(photo),
        _says(verdict) if verdict else None,
        menu(say("Class of {name}", name=photo.name), "correct", photo.key, options, label or ""),
        tag("small", photo.name),
        class_="wb-card" if label == photo.filed else "wb-card wb-corrected",
        data_place=f"{list_name}-{index}",
    )


def _review(project: Project, screen: Screen) -> Child:
    def listed(name: str, indices: list[int]) -> Markup:
        return cards(name, indices, functools.partial(_review_card, project, name), screen.pages)

    doubtful, waiting = project.doubtful(), project.untrained_corrections()
    corrected = sorted(set(project.corrected()) - set(doubtful))
    if project.outcome is None:
        sentence = say("After training, the photos that may be filed wrongly appear here.")
    elif doubtful:
        sentence = say(
            "Doubtful photos: {count:,}. The model took each for another class. It can be wrong too, so you decide: "
            "change a photo's menu to correct it.",
            count=len(doubtful),
        )
    else:
        sentence = say("The model agrees with every label, so there is nothing to review.")
    again = row(
        "retrain",
        button(say("Train again"), "train", main=True, disabled=not waiting),
        say("Corrections that the model has not learned yet: {count:,}", count=waiting) if waiting else None,
    )
    return (
        tag("p", sentence),
        listed("doubtful", doubtful),
        (tag("h3", say("Photos that you corrected")), listed("corrected", corrected)) if corrected else None,
        again if project.outcome else None,
    )


def _download(name: str, about: str, disabled: bool = False) -> Markup:
    return row(name, button(name, "download", name, disabled=disabled), tag("span", about))


def _sorted_photos(done: Sorted, screen: Screen) -> Child:
    def card(photo: Photo) -> Markup:
        return tag(
            "div", picture(photo), _says(done.verdicts[photo]), tag("small", photo.name), class_="wb-card"
        )

    counts = Counter(verdict.answer for verdict in done.verdicts.values())
    in_order = sorted(
        done.verdicts, key=lambda photo: (done.verdicts[photo].answer, -done.verdicts[photo].chance)
    )
    tally = ", ".join(f"{name} ({count:,})" for name, count in sorted(counts.items()))
    return (
        tag("p", say("Sorted into {classes}.", classes=tally), class_="wb-score"),
        cards("sorted", in_order, card, screen.pages),
        _download("sorted.zip", say("These photos, in a folder for each class")),
        _download("sorted.csv", say("The answer for each, as a spreadsheet")),
    )


def _sorting(project: Project, screen: Screen) -> Child:
    if project.outcome is None:
        return tag("p", say("Train the model first."))
    done, is_sample = project.sorted, project.album.title == say("sample")
    return (
        drop_zone(
            "sort",
            say("Drop new photos here, or a zip or a folder of them."),
            button(say("Try a sample"), "sample", "sort") if is_sample else None,
        ),
        encoding_menu("sort", screen.names.get("sort")),
        skipped_files(done.album.skipped) if done else None,
        _sorted_photos(done, screen) if done and done.verdicts else None,
    )


def _downloads(project: Project) -> Child:
    is_behind = project.untrained_corrections() > 0
    lacks_model = is_behind or project.outcome is None
    return (
        tag("p", say("Train again, so that the model has your corrections."), class_="wb-note")
        if is_behind
        else None,
        _download("labels.csv", say("Every photo's label, with your corrections")),
        _download(
            "sorter.pt",
            say("The model for PyTorch, with its classes and how it prepares a photo"),
            lacks_model,
        ),
        _download(
            "sorter.py", say("A short program that loads it and sorts photos on a desktop"), lacks_model
        ),
        _download("sorter.onnx", say("The model for ONNX Runtime, on phones and web pages"), lacks_model),
    )


def steps(project: Project | None, screen: Screen) -> list[str]:
    """The HTML of each step."""
    shown = {say("Your photos"): _photos(project, screen)}
    if project:
        shown |= {
            say("Train"): _training(project),
            say("Review"): _review(project, screen),
            say("Sort new photos"): _sorting(project, screen),
            say("Take it home"): _downloads(project),
        }
    return [
        str(joined((tag("h2", f"{n}. {title}"), body))) for n, (title, body) in enumerate(shown.items(), 1)
    ]
