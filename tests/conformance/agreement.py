"""When two answers count as the same. An answer is a dict of parts, such as the result and the gradients."""

import torch
from harness import assert_same, portable
from harness.compare import TOLERANCES
from torch.utils._pytree import tree_map_only

from . import op_call
from .samples import HALVES


def _largest(tensors):
    finite = [t.detach()[t.isfinite()].abs() for t in tensors if t.is_floating_point() or t.is_complex()]
    return max((float(t.max()) for t in finite if t.numel()), default=0.0)


def _tolerances(expected):
    """A sum of large terms may cancel, so the absolute tolerance grows with the largest value.

    Not so in half precision, where it would grow to cover whole values.
    """
    scale = min(max(_largest(op_call.tensors_in(expected)), 1.0), 1e3)
    return {
        dtype: (rtol, atol * (1 if dtype in HALVES else scale)) for dtype, (rtol, atol) in TOLERANCES.items()
    }


def difference(actual, expected):
    """The first way in which the answers differ, or None."""
    try:
        for part in expected:
            assert_same(actual[part], expected[part], part, _tolerances(expected[part]))
    except AssertionError as error:
        return " ".join(str(error).split())[:400]
    return None


def compare(ours, theirs):
    """`agrees`, `raises` or `silent` for two encoded outcomes, and what went wrong."""
    if ours[0] == "error":
        return "raises", ours[1]
    found = difference(portable.loads(ours[1]), portable.loads(theirs[1]))
    return ("silent", found) if found else ("agrees", "")


def without_values(answer):
    """For the ops that leave memory as they find it."""
    return tree_map_only(torch.Tensor, lambda t: (t.dtype, tuple(t.shape), t.requires_grad), answer)


def forgiving(actual, expected, forgiven):
    """`actual`, with PyTorch's values at the places of each float tensor that `forgiven` marks.

    It is called with both tensors and with their position among the tensors of the answer.
    """
    ours, theirs = op_call.tensors_in(actual), op_call.tensors_in(expected)
    mended = {
        id(own): torch.where(forgiven(own, other, i), other, own).detach().requires_grad_(own.requires_grad)
        for i, (own, other) in enumerate(zip(ours, theirs, strict=False))
        if own.is_floating_point() and (own.dtype, own.shape) == (other.dtype, other.shape)
    }
    return tree_map_only(torch.Tensor, lambda t: mended.get(id(t), t), actual)


def is_no_less_exact(actual, expected, exact):
    """Whether each half-precision value that is not PyTorch's lies as near to the float64 one.

    That is within the usual tolerance of it, or no further than PyTorch's own values of that tensor stray.
    """
    truths = op_call.tensors_in(exact)
    if [t.shape for t in truths] != [t.shape for t in op_call.tensors_in(expected)]:
        return False

    def forgiven(own, other, position):
        if own.dtype not in HALVES:
            return torch.tensor(False)
        truth = truths[position].double()
        near = torch.isclose(
            own.double(), truth.to(own.dtype).double(), *TOLERANCES[own.dtype], equal_nan=True
        )
        return near | ((own - truth).abs() <= _largest([other - truth]))

    return difference(forgiving(actual, expected, forgiven), expected) is None
