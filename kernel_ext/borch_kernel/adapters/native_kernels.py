"""`from_pretrained` would insist on the package that fetches native kernels from the Hub. None could run in a tab."""

from typing import Any


def adapt(hub_kernels: Any) -> None:
    hub_kernels._kernels_enabled = lambda: False
