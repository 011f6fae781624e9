"""The files that a site has only if it was built with them."""

from torch import _site


def read(extra: str, name: str, title: str) -> bytes:
    path = f"{extra}/{name}"
    if not _site.has(path):
        raise RuntimeError(
            f"This site was built without {title}. Whoever builds the site can add it with "
            f"`borch-notebook build --with {extra}`."
        )
    return _site.read(path)
