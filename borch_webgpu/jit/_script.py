"""`script` and `freeze`. The Python itself runs, on a copy of the module."""

import copy
from typing import Any

from .._fork import Copier
from ..nn.modules.module import Module


class _ScriptType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        is_scripted = (
            cls is ScriptModule and isinstance(instance, Module) and "_is_scripted" in vars(instance)
        )
        return is_scripted or super().__instancecheck__(instance)


class ScriptModule(Module, metaclass=_ScriptType):
    """A module that was scripted or traced."""


class FrozenModule(ScriptModule):
    """Its weights are constants, and so no parameters."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.training, self._module = False, (module,)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._module[0](*args, **kwargs)


def script(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """A function itself. Of a module, a copy that shares its tensors but has its own mode and attributes."""
    if not isinstance(obj, Module) or isinstance(obj, ScriptModule):
        return obj
    twin = Copier(is_lazy=False, shares_tensors=True)(obj)
    for module in twin.modules():
        vars(module).update(_is_scripted=True, original_name=type(module).__name__)
    return twin


def freeze(mod: Module, *args: Any, **kwargs: Any) -> Module:
    if not isinstance(mod, ScriptModule):
        raise RuntimeError(
            "Freezing expects a ScriptModule as input. Please use torch.jit.script or torch.jit.trace to "
            "script your 'nn.Module'."
        )
    if mod.training:
        raise RuntimeError(
            "Freezing is currently only implemented for modules in eval mode. Please call .eval() on your "
            "module before freezing."
        )
    return FrozenModule(copy.deepcopy(mod).requires_grad_(False))


def optimize_for_inference(mod: Module, other_methods: Any = None) -> Module:
    return freeze(mod.eval())
