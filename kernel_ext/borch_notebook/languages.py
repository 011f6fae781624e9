"""Puts Jupyter's language packs on a site, each with our own sentences in its language, where we have them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .kernel_files import ASSETS
from .packages import frontends

# The gettext domain that `src/page/language-packs.ts` reads.
OUR_DOMAIN = "borch_notebook"

Domains = dict[str, dict[str, Any]]


def _read_packs(wheels: Sequence[Path]) -> dict[str, Domains]:
    packs: dict[str, Domains] = defaultdict(dict)
    for wheel in wheels:
        for locale, domain, sentences in frontends.catalogues(wheel):
            packs[locale][domain] = sentences
    return packs


def _entries(catalogue: Path) -> dict[str, list[str]]:
    return {english: [said] for english, said in json.loads(catalogue.read_bytes()).items()}


def _completed(locale: str, pack: Domains) -> Domains:
    """With our own sentences, and with those of Jupyter's that a student soon meets and the pack lacks."""
    folder = ASSETS / "translations" / locale.partition("_")[0]
    header: dict[str, Any] = {
        "": {"language": locale.replace("_", "-"), "plural_forms": "nplurals=1; plural=0;"}
    }
    ours = {
        english: said for part in sorted(folder.glob("*.json")) for english, said in _entries(part).items()
    }
    # Jupyter takes the page's language from the first domain.
    domains = {OUR_DOMAIN: header | ours, **pack}
    for gaps in sorted(folder.glob("jupyter/*.json")):
        domains[gaps.stem] = header | _entries(gaps) | pack.get(gaps.stem, {})
    return domains


def write(site: Path, added: Sequence[Path] = ()) -> list[str]:
    """Returns the locales. An added wheel's catalogues replace those that every site has."""
    packs = _read_packs([*sorted((ASSETS / "language-packs").glob("*.whl")), *added])
    folder = site / "api/translations"
    folder.mkdir(parents=True, exist_ok=True)
    for locale, domains in packs.items():
        pack = {"data": _completed(locale, domains), "message": ""}
        text = json.dumps(pack, ensure_ascii=False, separators=(",", ":"))
        (folder / f"{locale}.json").write_text(text, encoding="utf-8")
    return sorted(packs)
