"""The scalars in event files, whoever wrote them."""

import os
import struct
from collections.abc import Iterator

from ._messages import DOUBLE, FLOAT, Message, decode
from ._records import Damaged, short_records

Points = list[tuple[float, float]]


def event_files(logdir: str) -> Iterator[str]:
    for folder, _, names in os.walk(logdir):
        yield from (os.path.join(folder, name) for name in names if "tfevents" in name)


def _number_in(tensor: Message) -> float | None:
    code = {FLOAT: "<f", DOUBLE: "<d"}.get(tensor.get("dtype", 0))
    content = tensor.get("tensor_content", b"")
    if code and len(content) == struct.calcsize(code):
        return struct.unpack(code, content)[0]
    return next(iter(tensor.get("float_val", []) + tensor.get("double_val", [])), None)


def add_point(points: Points, step: float, value: float) -> None:
    """As in TensorBoard, a run that goes back to an earlier step replaces what it had logged from there on."""
    while points and points[-1][0] >= step:
        points.pop()
    points.append((step, value))


class Scalars:
    """Those of one file, by tag. Each `read()` takes what has been added since the last."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.by_tag: dict[str, Points] = {}
        self.is_damaged = False
        self._read = 0
        # Only the first value with a tag need say which plugin it is for.
        self._plugins: dict[str, str | None] = {}

    def read(self) -> None:
        size = os.path.getsize(self.path)
        if size < self._read:
            self.by_tag, self._read = {}, 0
        if size == self._read:
            return
        with open(self.path, "rb") as file:
            try:
                for data, end in short_records(file, self._read, size):
                    event = decode("Event", data)
                    for value in event.get("summary", {}).get("value", ()):
                        self._take(value, event.get("step", 0))
                    self._read = end
            except Damaged:
                self.is_damaged = True

    def _take(self, value: Message, step: int) -> None:
        tag, number = value.get("tag", ""), value.get("simple_value")
        plugin = value.get("metadata", {}).get("plugin_data", {}).get("plugin_name")
        if self._plugins.setdefault(tag, plugin) == "scalars" and "tensor" in value:
            number = _number_in(value["tensor"])
        if number is not None:
            add_point(self.by_tag.setdefault(tag, []), step, number)
