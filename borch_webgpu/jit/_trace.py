"""`trace` and `trace_module`, and the objects that they return."""

import functools
from collections.abc import Callable
from typing import Any

from .._core.calls import warn
from .._tensor import Tensor
from .._trees import map_tree
from ..nn.modules.module import Module
from ._script import ScriptModule
from ._tracing import Event, Trace, TracerWarning

_TABLES = ("_parameters", "_buffers", "_non_persistent_buffers_set")


class TracedModule(ScriptModule):
    """Holds the tensors of the module that was traced. `train` and `eval` change nothing that it computes."""

    def __init__(self, trace: Trace, frozen: Module) -> None:
        super().__init__()
        self.training, self.original_name = frozen.training, type(frozen).__name__
        self._trace = trace
        self._methods: dict[str, list[Event]] = {}
        vars(self).update({name: vars(frozen)[name] for name in _TABLES})
        for name, child in frozen._modules.items():
            self._modules[name] = None if child is None else TracedModule(trace, child)

    def _replay(self, method: str, *args: Any, **kwargs: Any) -> Any:
        if method not in self._methods:
            raise RuntimeError("Trace submodules cannot be called.")
        return self._trace.replay(
            self._methods[method], lambda twin: _method_of(twin, method)(*args, **kwargs)
        )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._replay("forward", *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_methods", ()):
            return functools.partial(self._replay, name)
        return super().__getattr__(name)

    def _get_name(self) -> str:
        return self.original_name

    def extra_repr(self) -> str:
        return f"original_name={self.original_name}"


class ScriptFunction:
    """A function that was traced."""

    def __init__(self, trace: Trace, events: list[Event]) -> None:
        self._trace, self._events = trace, events

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._trace.replay(self._events, lambda twin: twin(*args, **kwargs))


def _method_of(module: Module, name: str) -> Any:
    return module if name == "forward" else getattr(module, name)


def _only_tensors(tree: Any, complaint: str) -> None:
    def check(leaf: Any) -> None:
        if not isinstance(leaf, Tensor):
            raise RuntimeError(complaint)

    map_tree(check, tree)


def _check_output(output: Any, strict: bool) -> None:
    _only_tensors(
        output,
        "Only tensors, lists, tuples of tensors, or dictionary of tensors can be output from traced functions",
    )
    complaint = (
        f"Encountering a {type(output).__name__} at the output of the tracer might cause the trace to be "
        "incorrect. Return a tuple, or pass strict=False."
    )
    if strict and isinstance(output, dict):
        raise RuntimeError(complaint)
    if strict and isinstance(output, list):
        warn(complaint, TracerWarning)


def _record(trace: Trace, function: Any, inputs: Any, strict: bool, *, by_name: bool) -> list[Event]:
    _only_tensors(
        inputs,
        "Type of an input cannot be traced. Only Tensors and (possibly nested) Lists, Dicts, and Tuples of "
        "Tensors can be traced",
    )
    output, events = trace.record(_call(function, inputs, by_name))
    _check_output(output, strict)
    return events


def _call(function: Any, inputs: Any, by_name: bool) -> Callable[[], Any]:
    args = inputs if isinstance(inputs, (tuple, list)) else (inputs,)
    return functools.partial(function, **inputs) if by_name else functools.partial(function, *args)


def _check(original: Any, traced: Any, examples: Any, tolerance: float, *, by_name: bool) -> None:
    """Makes PyTorch's three calls for each example, since each moves batch norms and random numbers."""
    from ..testing import assert_close

    for inputs in examples:
        calls = [
            _call(function, map_tree(lambda tensor: tensor.detach().clone(), inputs), by_name)
            for function in (original, traced, original)
        ]
        _, ours, pythons = (call() for call in calls)
        try:
            assert_close(ours, pythons, rtol=tolerance, atol=1e-5, equal_nan=True)
        except AssertionError as error:
            warn(
                "An output of the traced function does not match the corresponding output of the Python "
                f"function. Did you forget to call .eval() on your model?\n{error}",
                TracerWarning,
            )


def trace_module(
    mod: Module,
    inputs: dict[str, Any],
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_inputs_is_kwarg: bool = False,
) -> Any:
    """As `trace`, for each method that `inputs` has an example for."""
    recorder, by_name = Trace(mod), example_inputs_is_kwarg
    traced = TracedModule(recorder, recorder.frozen)
    for name, example in inputs.items():
        method = _method_of(mod, name)
        traced._methods[name] = _record(recorder, method, example, strict, by_name=by_name)
        if check_trace:
            examples = [one[name] for one in check_inputs or [inputs]]
            _check(method, _method_of(traced, name), examples, check_tolerance, by_name=by_name)
    return traced


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: dict[str, Any] | None = None,
) -> Any:
    """Runs `func` on the example, and returns something that repeats those steps for other tensors."""
    if isinstance(func, ScriptModule):
        return func
    by_name = example_inputs is None
    if by_name and not isinstance(example_kwarg_inputs, dict):
        raise RuntimeError("example_kwarg_inputs should be a dict")
    example = example_kwarg_inputs if by_name else example_inputs
    if isinstance(getattr(func, "__self__", None), Module) and func.__name__ == "forward":
        func = func.__self__
    if isinstance(func, Module):
        checks = [{"forward": one} for one in check_inputs or ()]
        options = (optimize, check_trace, checks, check_tolerance, strict)
        return trace_module(func, {"forward": example}, *options, example_inputs_is_kwarg=by_name)
    recorder = Trace(func)
    traced = ScriptFunction(recorder, _record(recorder, func, example, strict, by_name=by_name))
    if check_trace:
        _check(func, traced, check_inputs or [example], check_tolerance, by_name=by_name)
    return traced
