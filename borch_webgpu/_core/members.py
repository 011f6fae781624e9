"""The methods and properties of `Tensor` that are found in borch.ts when first used."""

import functools
from typing import TYPE_CHECKING, Any

from . import calls, forwarding


def member(name: str) -> Any:
    """Finds one, and caches it on the class."""
    found: Any = forwarding.find("Tensor", name)
    if found is None and (getter := forwarding.find("property", name)):
        found = property(getter, doc=getter.__doc__)
    if found is None:
        raise forwarding.missing("'Tensor' object", "Tensor", name)
    setattr(calls.tensor_class, name, found)
    return found


def listing(own: list[str]) -> list[str]:
    return sorted({*own, *forwarding.names("Tensor"), *forwarding.names("property")})


@functools.cache
def find_all() -> None:
    """For subclasses: `super().name` looks only at what a class already has."""
    for name in listing([]):
        getattr(calls.tensor_class, name, None)


class TensorType(type):
    if not TYPE_CHECKING:

        def __getattr__(cls, name: str) -> Any:
            return member(name)

    def __dir__(cls) -> list[str]:
        return listing(list(super().__dir__()))
