"""Objects that cross the bridge by number, in both directions."""

import itertools
import json
from typing import TYPE_CHECKING, Any

from . import bridge

lent_objects: dict[int, Any] = {}
_ids = itertools.count(1)
parse: Any = json.JSONDecoder().scan_once  # type: ignore[attr-defined]
"""Unlike `json.loads` it runs no Python, in which Stop could strike while a call is half made."""


if TYPE_CHECKING:

    class Handle:
        """Holds one of the runtime's objects for as long as Python holds this."""

        _handle: int

else:
    Handle = bridge.Handle


class Lent:
    """As an argument, lends `value` to the runtime, which keeps it alive until it is done with it."""

    def __init__(self, value: Any) -> None:
        self.id = next(_ids)
        lent_objects[self.id] = value


class Memory:
    """As an argument, the bytes at an address. `owner` keeps them there during the call."""

    def __init__(self, address: int, length: int, owner: object) -> None:
        self.address, self.length, self.owner = address, length, owner

    @classmethod
    def of(cls, items: Any) -> "Memory":
        """The bytes of an `array.array`."""
        address, count = items.buffer_info()
        return cls(address, count * items.itemsize, items)


def collect_returned() -> None:
    for lent_id in parse(bridge.take_returned(), 0)[0]:
        lent_objects.pop(lent_id, None)


bridge.introduce(lent_objects=lent_objects, collect_returned=collect_returned)
