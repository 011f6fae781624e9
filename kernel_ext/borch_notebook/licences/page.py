"""The notices as a page for a site, and as text for the wheel."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from .component import Component

Sections = Mapping[str, Sequence[Component]]

UNSTATED = "No license is stated"
KOREAN = {
    "The Python runtime": "Python 런타임",
    "Python packages": "Python 패키지",
    "The interface": "인터페이스",
    "Data, fonts and models": "데이터, 글꼴, 모델",
    UNSTATED: "라이선스가 명시되어 있지 않습니다",
}


def _alike(components: Sequence[Component]) -> list[list[Component]]:
    """A hundred of Jupyter's packages have the same terms, word for word, and those are printed once."""
    groups: dict[str, list[Component]] = {}
    for one in components:
        terms = repr((one.licence, one.holder, one.texts)) if one.holder or one.texts else one.name
        groups.setdefault(terms, []).append(one)
    return list(groups.values())


def _names(group: Sequence[Component]) -> str:
    return ", ".join(f"{one.name} {one.version}".strip() for one in group)


def _facts(group: Sequence[Component]) -> list[str]:
    return list(dict.fromkeys(filter(None, [group[0].holder, *(one.address for one in group)])))


def _texts(component: Component) -> Iterator[tuple[str, str]]:
    """Some packages have one text in two places."""
    names = {text: name for name, text in reversed(list(component.texts.items()))}
    return ((name, text.strip("\r\n")) for name, text in component.texts.items() if names[text] == name)


def _in_both_languages(english: str) -> str:
    return f'<span lang="en">{english}</span><span lang="ko">{KOREAN[english]}</span>'


def _details(group: Sequence[Component]) -> str:
    licence = _in_both_languages(UNSTATED) if group[0].is_unknown else escape(group[0].licence)
    facts = "".join(f"<p>{escape(fact)}</p>" for fact in _facts(group))
    texts = "".join(f"<h3>{escape(name)}</h3><pre>{escape(text)}</pre>" for name, text in _texts(group[0]))
    summary = f"<summary>{escape(_names(group))} <small>{licence}</small></summary>"
    return f"<details>{summary}{facts}{texts}</details>\n"


def as_html(ours: Component, sections: Sections) -> str:
    body = _details([ours]) + "".join(
        f"<h2>{_in_both_languages(title)}</h2>\n{''.join(map(_details, _alike(components)))}"
        for title, components in sections.items()
    )
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(body=body)


def as_text(sections: Sections) -> str:
    lines = ["Third-party notices for borch-notebook"]
    for title, components in sections.items():
        lines += ["", "=" * 80, title]
        for group in _alike(components):
            lines += ["", "-" * 80, _names(group), *filter(None, [group[0].licence]), *_facts(group)]
            lines += [f"\n[{name}]\n\n{text}" for name, text in _texts(group[0])]
    return "\n".join(lines) + "\n"
