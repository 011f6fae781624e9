"""TorchScript's entry points. Scripting and tracing give back the function or module itself."""

import typing
from typing import Any

from ._absent import absent
from .compiler import disable
from .nn.modules.module import Module

__getattr__ = absent(
    __name__, "TorchScript files need PyTorch's compiler. Use torch.save and torch.load on the state_dict."
)

Final = typing.Final
export = ignore = unused = script_method = script_if_tracing = disable


class ScriptModule(Module):
    """A base class for old code. `script` never returns one."""


def script(obj: Any, *args: Any, **kwargs: Any) -> Any:
    return obj


trace = trace_module = freeze = optimize_for_inference = script


def annotate(the_type: Any, the_value: Any) -> Any:
    return the_value


def is_scripting() -> bool:
    return False


is_tracing = is_scripting
