"""Runs a library's architectures at tiny sizes, forward and backward, here and on the desktop: `make sweep`.

Each library has a module here with `names()`, and `trials(name)`, which yields the ways to build and call that
architecture, the best first. The first that runs on the desktop is the one that is compared.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Trial:
    """`source` sets `model` and `inputs`, a dictionary of keywords. Both sides run it, with `variables`."""

    source: str
    variables: dict = field(default_factory=dict)
    remark: str = ""
