"""`torch.compile`, which runs the code as it is: the runtime batches GPU work by itself."""

import functools
import sys
from typing import Any

_MODES = ("default", "lite", "reduce-overhead", "max-autotune-no-cudagraphs", "max-autotune")
_exports_running = 0


def _wrapped(model: Any) -> Any:
    modules = sys.modules.get("torch.nn.modules.module")
    if modules is None or not isinstance(model, modules.Module):
        return model
    from ._dynamo.eval_frame import OptimizedModule

    return model if isinstance(model, OptimizedModule) else OptimizedModule(model)


def compile(
    model: Any = None,
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
    **tuning: Any,
) -> Any:
    """A function itself, or a module in a wrapper that holds it as `_orig_mod`."""
    if mode is not None and options is not None:
        raise RuntimeError(
            "Either mode or options can be specified, but both can't be specified at the same time."
        )
    if mode not in (None, *_MODES) and tuning.get("backend", "inductor") == "inductor":
        raise RuntimeError(f"Unrecognized mode={mode}, should be one of: {', '.join(_MODES)}")
    if model is None:
        return functools.partial(compile, disable=disable)
    return model if disable else _wrapped(model)


def disable(fn: Any = None, *args: Any, **options: Any) -> Any:
    return _wrapped(fn) if callable(fn) else disable


def allow_in_graph(fn: Any) -> Any:
    """A mark for a compiler. The function runs as it is."""
    return fn


assume_constant_result = allow_in_graph


def cudagraph_mark_step_begin() -> None:
    """There are no CUDA graphs, so no step overwrites the results of the last."""


def reset() -> None:
    """There is nothing compiled to forget."""


def is_exporting() -> bool:
    """Whether `torch.onnx.export` is tracing. Libraries then leave out their branches on values and sizes."""
    return _exports_running > 0


is_compiling = is_exporting


def is_dynamo_compiling() -> bool:
    return False
