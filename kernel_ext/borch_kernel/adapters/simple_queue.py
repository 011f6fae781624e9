"""The compiled `SimpleQueue` would wait for ever. Python's own waits on a condition, which raises instead."""

from types import ModuleType


def adapt(module: ModuleType) -> None:
    vars(module).update(SimpleQueue=module._PySimpleQueue)
