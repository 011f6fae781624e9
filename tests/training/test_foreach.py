"""The `torch._foreach_*` ops, with which libraries write their optimisers."""

import pytest
import torch
from harness import Case

SETUP = """
def three(): return [x(2, 3, grad=False).abs() / 4, x(3, 3, grad=False).abs() / 4, x(1, 3, grad=False).abs() / 4]
def outcome(name, *args, **keywords):
    first = three()
    result = getattr(torch, f"_foreach_{name}")(first, *args, **keywords)
    return first, result, result is first
"""
BINARY = ["add", "sub", "mul", "div", "pow", "clamp_min", "clamp_max", "maximum", "minimum"]
OTHERS = {*BINARY, "addcmul", "addcdiv", "lerp", "copy", "mm", "powsum"}
NAMES = [name.removeprefix("_foreach_") for name in dir(torch) if name.startswith("_foreach_")]
UNARY = [name for name in NAMES if name.rstrip("_") not in OTHERS]
CASES = [
    Case("unary", SETUP + f"[outcome(name) for name in {UNARY}]"),
    Case(
        "binary",
        SETUP
        + f"[outcome(name + end, other) for name in {BINARY} for end in ('', '_') for other in (0.2, [0.1, 2, 3], three())]",
    ),
    Case(
        "more-arguments",
        SETUP
        + """
[(outcome("add" + end, three(), alpha=-2), outcome("mul" + end, torch.tensor(3.0)), outcome("lerp" + end, three(), 0.3),
  outcome("lerp" + end, three(), three()), outcome("addcmul" + end, three(), three(), value=2),
  outcome("addcdiv" + end, three(), three(), [1, 2, 3]), outcome("addcmul" + end, three(), three(), torch.tensor([1.0, 2, 3])))
 for end in ("", "_")], outcome("copy_", three()), outcome("norm", 1), outcome("norm", ord=torch.inf), torch._foreach_pow(2, three())""",
    ),
    Case("gradients", "a, b = x(2), x(3)\ngrads(torch.cat(torch._foreach_mul([a, b], [a, b])), a, b)"),
    Case("lengths", SETUP + "outcome('add_', three()[:2])", raises=True),
    Case("no-tensors", "torch._foreach_add([], 1)", raises=True),
    Case("no-such-op", "hasattr(torch, '_foreach_sum')"),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab):
    case.check(tab, "cpu")
