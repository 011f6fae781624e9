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


def _our_domain(locale: str) -> dict[str, Any]:
    domain: dict[str, Any] = {"": {"domain": OUR_DOMAIN, "language": locale}}
    for part in sorted((ASSETS / "translations" / locale.partition("_")[0]).glob("*.json")):
        domain |= {english: [said] for english, said in json.loads(part.read_bytes()).items()}
    return domain


def write(site: Path, added: Sequence[Path] = ()) -> list[str]:
    """Returns the locales. An added wheel's catalogues replace those that every site has."""
    packs = _read_packs([*sorted((ASSETS / "language-packs").glob("*.whl")), *added])
    folder = site / "api/translations"
    folder.mkdir(parents=True, exist_ok=True)
    for locale, domains in packs.items():
        # Jupyter takes the page's language from the first domain.
        pack = {"data": {OUR_DOMAIN: _our_domain(locale), **domains}, "message": ""}
        text = json.dumps(pack, ensure_ascii=False, separators=(",", ":"))
        (folder / f"{locale}.json").write_text(text, encoding="utf-8")
    return sorted(packs)
