"""TorchScript's entry points. Nothing is compiled: the Python runs, and gives what the compiled form would."""

import typing
from typing import Any

from .._submodules import load_on_use
from ..compiler import disable
from ._script import ScriptModule, freeze, optimize_for_inference, script
from ._trace import ScriptFunction, trace, trace_module
from ._tracing import Trace as _Trace
from ._tracing import TracerWarning

__all__ = [
    "ScriptFunction",
    "ScriptModule",
    "TracerWarning",
    "freeze",
    "optimize_for_inference",
    "script",
    "trace",
    "trace_module",
]

__getattr__ = load_on_use(__name__)

Final = typing.Final
export = ignore = unused = script_method = script_if_tracing = disable


def annotate(the_type: Any, the_value: Any) -> Any:
    return the_value


def is_scripting() -> bool:
    return False


def is_tracing() -> bool:
    return _Trace.depth > 0
