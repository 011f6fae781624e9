"""One piece of others' work that a site ships."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# `LICENSE.APACHE`, `LICENSE_STIX` and `dragon4_LICENSE.txt`, but not `license.py` or `copyright.svg`.
LICENCE_FILE = re.compile(
    r"(?!.*\.(py[ci]?|js|json|map|svg|png|pdf|so)$)(\w+_)?(licen[cs]es?|copying|copyright|notice|patents)([-_.].*)?",
    re.IGNORECASE,
)
_ID = re.compile(r"[\w.-]*\w")


@dataclass(frozen=True)
class Component:
    name: str
    version: str = ""
    licence: str = ""
    """As its makers state it, which is usually an SPDX expression."""
    address: str = ""
    holder: str = ""
    """Its copyright notice, where `texts` has none."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """By the name of each one's file."""

    @property
    def is_unknown(self) -> bool:
        return not self.licence and not self.texts

    def with_standard_texts(self, standard: Mapping[str, str]) -> "Component":
        """For one that came with no text. `standard` has SPDX's, by their identifiers in lower case."""
        named = (one for one in _ID.findall(self.licence) if one.lower() in standard)
        texts = {f"{one} (standard text)": standard[one.lower()] for one in named}
        return replace(self, texts={**self.texts, **texts})
