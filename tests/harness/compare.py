"""Holds a piece of source to real PyTorch's answer."""

import textwrap
from dataclasses import dataclass

import numpy as np
import torch

from . import portable

# (rtol, atol). float32 allows for sums in another order and for the GPU's own `exp` and `log`.
TOLERANCES = {
    torch.float16: (2e-3, 1e-3),
    torch.bfloat16: (2e-2, 1e-2),
    torch.float32: (1e-4, 1e-5),
    torch.complex64: (1e-4, 1e-5),
    torch.float64: (1e-7, 1e-9),
    torch.complex128: (1e-7, 1e-9),
}

# `x(2, 3)` is a seeded leaf. `grads(y, ...)` is `y` with its gradients, weighted so that no two look alike.
# The GPU adds the gradients of a repeated index in another order in each run. `exact_grads` is for hundreds of
# repeats: its weights are multiples of 1/1024, whose sums are never rounded.
HELPERS = """\
_rng = np.random.RandomState(0)
def x(*shape, dtype=None, grad=True):
    return torch.tensor(_rng.standard_normal(shape), dtype=dtype or torch.float32, requires_grad=grad)
def grads(output, *inputs, create_graph=False):
    weights = torch.tensor(_rng.standard_normal(tuple(output.shape)), dtype=output.dtype)
    return output, torch.autograd.grad(output, inputs, weights, create_graph=create_graph, allow_unused=True)
def exact_grads(output, *inputs):
    weights = torch.tensor(_rng.randint(-2048, 2049, tuple(output.shape)) / 1024, dtype=output.dtype)
    return output, torch.autograd.grad(output, inputs, weights)
def second_grads(output, *inputs):
    firsts = [g for g in grads(output, *inputs, create_graph=True)[1] if g is not None]
    return grads(sum((g * g).sum() for g in firsts), *inputs)
"""


def reference(source, **variables):
    """The outcome of `source` on real PyTorch, in the form that `Tab.execute` gives."""
    return portable.execute(textwrap.dedent(source), portable.loads(portable.dumps(variables)))


def assert_same(actual, expected, where="value", tolerances=TOLERANCES):
    """Compares nested values: tensors by dtype, shape and value; floats closely; all else exactly."""
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, torch.Tensor), f"{where}: {actual!r} is not a tensor"
        rtol, atol = tolerances.get(expected.dtype, (0, 0))
        torch.testing.assert_close(
            actual, expected, rtol=rtol, atol=atol, equal_nan=True, msg=lambda text: f"{where}: {text}"
        )
        assert actual.requires_grad == expected.requires_grad, f"{where}: requires_grad differs"
    elif isinstance(expected, np.ndarray):
        assert_same(torch.tensor(actual), torch.tensor(expected), where, tolerances)
    elif isinstance(expected, dict):
        assert list(actual) == list(expected), f"{where}: keys {list(actual)} != {list(expected)}"
        for key in expected:
            assert_same(actual[key], expected[key], f"{where}[{key!r}]", tolerances)
    elif isinstance(expected, (list, tuple)):
        assert isinstance(actual, (list, tuple)) and len(actual) == len(expected), (
            f"{where}: {actual!r} != {expected!r}"
        )
        for i, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{where}[{i}]", tolerances)
    elif isinstance(expected, (float, complex)):
        assert type(actual) is type(expected), f"{where}: {actual!r} != {expected!r}"
        np.testing.assert_allclose(actual, expected, *tolerances[torch.float32], err_msg=where)
    else:
        assert type(actual) is type(expected) and actual == expected, f"{where}: {actual!r} != {expected!r}"


@dataclass(frozen=True)
class Case:
    """Source that must print, return or raise the same here as on real PyTorch. The id says why it exists.

    With `raises`, both must raise: ours PyTorch's type, and a message that starts with the first
    `raises` words of PyTorch's (True for the whole first line).
    """

    id: str
    source: str
    raises: bool | int = False

    def check(self, tab, backend):
        source = HELPERS + textwrap.dedent(self.source)
        ours, theirs = tab.execute(source, backend), reference(source)
        assert ("error" in theirs) == bool(self.raises), f"on real PyTorch: {theirs.get('error', 'no error')}"
        assert ("error" in ours) == bool(self.raises), (
            ours["error"][2] if "error" in ours else "we did not raise"
        )
        assert ours["printed"] == theirs["printed"]
        if not self.raises:
            assert_same(portable.loads(ours["value"]), portable.loads(theirs["value"]))
            return
        (kinds, message, trace), ([kind, *_], expected, _) = ours["error"], theirs["error"]
        assert kind.removeprefix("_") in kinds, f"expected {kind}: {expected}\n{trace}"
        words = expected.partition("\n")[0].split()[: None if self.raises is True else self.raises]
        assert message.split()[: len(words)] == words, f"expected: {expected}\n{trace}"
