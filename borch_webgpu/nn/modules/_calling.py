"""Calling a module that has hooks."""

import contextlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from ..._hooks import Hooks, RemovableHandle, add_hook

global_forward_pre_hooks: Hooks = OrderedDict()
global_forward_hooks: Hooks = OrderedDict()


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """As `Module.register_forward_pre_hook`, for every module."""
    return add_hook(global_forward_pre_hooks, hook)


def register_module_forward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    """As `Module.register_forward_hook`, for every module."""
    return add_hook(global_forward_hooks, hook)


def call_with_hooks(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    output, called = None, set()

    def run_forward_hook(key: int, hook: Callable[..., Any]) -> Any:
        called.add(key)
        given = (args, kwargs) if key in module._forward_hooks_with_kwargs else (args,)
        replacement = hook(module, *given, output)
        return output if replacement is None else replacement

    try:
        for key, hook in [*global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()]:
            if key in module._forward_pre_hooks_with_kwargs:
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            elif (replacement := hook(module, args)) is not None:
                args = replacement if isinstance(replacement, tuple) else (replacement,)
        watch = None
        if module._backward_hooks or module._backward_pre_hooks:
            from ._backward_hooks import BackwardWatch

            watch = BackwardWatch(module)
            args = watch.inputs(args)
        output = module.forward(*args, **kwargs)
        for key, hook in [*global_forward_hooks.items(), *module._forward_hooks.items()]:
            output = run_forward_hook(key, hook)
    except Exception:
        for key in [key for key in module._forward_hooks_always_called if key not in called]:
            # The first error is the one to report.
            with contextlib.suppress(Exception):
                run_forward_hook(key, module._forward_hooks[key])
        raise
    return watch.outputs(output) if watch else output
