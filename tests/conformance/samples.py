"""The samples of `op_db`, made ready to travel, each with the answer that real PyTorch gives."""

import functools
import itertools
import random
import warnings
from dataclasses import dataclass

import torch
from harness import portable
from torch.utils._pytree import tree_map

from . import op_call

HALVES = (torch.float16, torch.bfloat16)
DTYPES = {"wide": (torch.float32, torch.int64, torch.bool), "half": HALVES}
SUITES = (*DTYPES, "errors")
# A few samples of `grid_sampler_3d` are 27 MB, and would take minutes to reach the tab.
LARGEST_SAMPLE = {"wide": 4_000_000, "half": 400_000, "errors": 4_000_000}


@dataclass(frozen=True)
class Sample:
    name: str
    label: str
    encoded: str
    summary: str
    answer: tuple
    draws: bool

    @property
    def arguments(self):
        return portable.loads(self.encoded)

    @property
    def function(self):
        return op_call.resolve(self.name, self.label)

    def answer_of(self, function, widen=lambda value: value):
        """The result and the gradients of another function of these arguments, or None if it raises."""
        with warnings.catch_warnings(action="ignore"):
            outcome = op_call.run_sample(function, lambda: tree_map(widen, self.arguments), portable.dumps)
        return portable.loads(outcome[1]) if outcome[0] == "value" else None

    def answer_in_float64(self):
        """None for a random op, whose draws depend on the dtype."""
        return None if self.draws else self.answer_of(self.function, _in_float64)


def _in_float64(value):
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        wide = torch.empty_like(value, dtype=torch.float64).copy_(value.detach())
        return wide.requires_grad_(value.requires_grad)
    return torch.float64 if isinstance(value, torch.dtype) and value.is_floating_point else value


def label_of(info):
    return f"{info.name}.{info.variant_test_name}" if info.variant_test_name else info.name


def _inputs(info, suite):
    if suite == "errors":
        if info.error_inputs_func:
            yield from (error.sample_input for error in info.error_inputs("cpu"))
        return
    dtypes = [dtype for dtype in DTYPES[suite] if info.supports_dtype(dtype, "cpu")]
    if not dtypes and suite == "wide" and info.supports_dtype(torch.complex64, "cpu"):
        dtypes = [torch.complex64]
    for dtype in dtypes:
        differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        yield from info.sample_inputs("cpu", dtype, requires_grad=differentiable)


def _answered(info, inputs, suite):
    """Leaves out what cannot travel, and what does not end as its suite means it to on PyTorch itself."""
    label = label_of(info)
    function = op_call.resolve(info.name, label)
    for given in inputs if function else ():
        arguments = ((given.input, *given.args), given.kwargs)
        if any(t.layout != torch.strided or t.is_meta for t in op_call.tensors_in(arguments)):
            continue
        try:
            encoded = portable.dumps(arguments)
        except (AttributeError, TypeError):
            continue  # It holds a function of PyTorch's test suite, or a dtype that NumPy lacks.
        if len(encoded) > LARGEST_SAMPLE[suite]:
            continue
        seeded = torch.manual_seed(42).get_state()
        answer = op_call.run_sample(function, functools.partial(portable.loads, encoded), portable.dumps)
        if (answer[0] == "error") == (suite == "errors"):
            draws = not torch.equal(seeded, torch.get_rng_state())
            yield Sample(info.name, label, encoded, given.summary()[:300], answer, draws)


def samples_of(info, suite, most=None):
    """The samples of one of `SUITES`, or `most` seeded picks."""
    with warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        inputs = list(_inputs(info, suite))
        if most:
            random.Random(label_of(info)).shuffle(inputs)
        return list(itertools.islice(_answered(info, inputs, suite), most))


def first_sample(info):
    """None if no sample can be compared. Quicker than `samples_of`, since the others are never made."""
    with warnings.catch_warnings(action="ignore"):
        return next(_answered(info, _inputs(info, "wide"), "wide"), None)
