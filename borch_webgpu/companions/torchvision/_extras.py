"""The data sets and weights that `--with` knows by name. The site builder reads the same table."""

import json
import pkgutil
from typing import Any
from urllib.error import URLError

PUBLISHED: dict[str, Any] = json.loads(pkgutil.get_data("torchvision", "published.json") or b"")


class Unavailable(URLError, RuntimeError):
    """torchvision reports a failed download as either."""

    def __str__(self) -> str:
        return str(self.reason)


def unavailable(title: str, extra: str, problem: object = "") -> Unavailable:
    """`extra` is what `--with` takes, and `problem` why the real address was of no use."""
    cause = getattr(getattr(problem, "reason", None), "problem", problem)
    return Unavailable(
        f"This site was built without {title}. Whoever builds the site can add it with "
        f"`borch-notebook build --with {extra}`. {cause}".strip()
    )


def name_for(url: str) -> str:
    """What `--with` takes for a file of a data set."""
    for name, published in PUBLISHED["data_sets"].items():
        files = [published["archive"]] if "archive" in published else published["files"]
        if any(url == mirror + file for mirror in published["mirrors"] for file in files):
            return name
    return url


def md5s(name: str) -> dict[str, str]:
    """The digest of each file of a data set, and of their archive."""
    published = PUBLISHED["data_sets"][name]
    hashes = published["files"] | {published.get("archive"): published.get("archive_hash")}
    return {file: digest.removeprefix("md5:") for file, digest in hashes.items() if digest}


def mirrors(name: str) -> list[str]:
    return list(PUBLISHED["data_sets"][name]["mirrors"])
