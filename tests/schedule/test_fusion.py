"""Fused kernels give what their parts would have. The counts of dispatches are in `tests/unit/schedule.test.ts`."""

import os
import random

import pytest
from harness import Case, assert_same, reference
from harness.compare import HELPERS
from harness.portable import loads

# Every value stays a small multiple of a power of two, so sums are exact in any order.
LINES = [
    "{a} + {b}.flatten()[:1]", "{a} * 0.5 - 1", "{a}.abs().clamp(max=3)", "{a} * {a}.sign()", "{a} - {a}.amax(-1, keepdim=True)",
    "{a} + {a}.sum(0)", "{a}.sum(-1, keepdim=True) * 2", "{a} - {a}.sum()", "({a} > 0) * {a}", "({a} * 9).to(torch.int8).float()",
    "{a}.half().float()", "({a}.long() % 3).float()", "{a}.t()", "{a}.t().contiguous()", "{a}.reshape(1, -1)", "{a}.reshape(-1, 1)[:7]",
    "{a}.reshape({a}.shape[::-1])", "{a}[:, 1:] if {a}.shape[1] > 1 else {a}", "{a}[::2]", "{a}[:1].expand(3, -1)", "{a}.flip(1)",
    "({a} @ {a}.t()).clamp(-4, 4)", "{a}.clamp(-4, 4) @ torch.ones({a}.shape[1], 8)", "torch.cat([{a}, -{a}], 1)", "{a}.tril()",
    "{a} + torch.arange({a}.shape[1])", "{a}.argmax(1, keepdim=True).float()", "torch.full_like({a}, 2) * {a}", "{a}.clone().relu_()",
    "{a}.clone().add_({a}.flip(0))", "torch.where({a} < {b}.amin(), {a}, 1.5)", "{a}[:, :1] * {b}[:1].sign()",
]  # fmt: skip
WRITES = ["{a}.mul_(2)", "{a}[0] = {b}.amax()", "{a}[:, -1].zero_()", "{a}.sub_({a}.amin(1, keepdim=True))", "{a}.copy_({a}.flip(0))"]  # fmt: skip
DRIVER = """
def outcome(lines):
    scope = {"v0": (x(5, 6, grad=False) * 2).round(), "v1": (x(4, 8, grad=False) * 2).round(), "torch": torch}
    for line in lines:
        exec(line, scope)
    return [scope[name].tolist() for name in sorted(scope) if name.startswith("v")]
"""
COUNT = int(os.environ.get("BORCH_FUSED_PROGRAMS", "12"))


def program(seed):
    """Names are deleted as a program's temporaries would be, since only a value that nobody holds can fuse away."""
    choose = random.Random(seed)
    lines, names = [], ["v0", "v1"]
    for number in range(2, choose.randint(6, 12)):
        operands = {"a": choose.choice(names[-2:]), "b": choose.choice(names)}
        lines.append(f"v{number} = {choose.choice(LINES).format(**operands)}")
        names.append(f"v{number}")
        if "expand" in lines[-1]:
            lines[-1] += " * 1"
        if choose.random() < 0.2:
            lines.append(choose.choice(WRITES).format(a=choose.choice(names[-2:]), b=operands["b"]))
        if choose.random() < 0.7:
            lines.append(f"del {names.pop(-2)}")
    return lines


@pytest.fixture(params=["tab", "hardware_tab"])
def each_tab(request):
    return request.getfixturevalue(request.param)


def test_random_chains_agree_with_torch(each_tab, request):
    first = 0 if request.node.callspec.id == "tab" else 1000
    programs = [program(seed) for seed in range(first, first + COUNT)]
    source = HELPERS + DRIVER + "[outcome(lines) for lines in programs]"
    expected = loads(reference(source, programs=programs)["value"])
    actual = each_tab.run(source, "webgpu", programs=programs)
    for lines, ours, theirs in zip(programs, actual, expected, strict=True):
        assert_same(ours, theirs, "; ".join(lines))


ROUNDED = """
a, b, w = x(9, 35, grad=False), x(35, grad=False), x(35, 12, grad=False)
gelu = lambda t: 0.5 * t * (1 + torch.tanh(0.7978845608 * (t + 0.044715 * t * t * t)))
rms = lambda t: b * (t * torch.rsqrt(t.pow(2).mean(-1, keepdim=True) + 1e-5))
makers = [
    lambda: gelu(rms(a)),
    lambda: (a + 1e6) - 1e6,
    lambda: a * b + a,
    lambda: (a.bfloat16() * 3.3 + 1).half() / 7,
    lambda: gelu(a @ w) * 3 + b[:12],
    lambda: (1 / torch.zeros_like(a) + a).isinf(),
]
[make().tolist() for make in makers]
"""


def test_a_long_chain_of_reductions_fits_a_workgroups_memory(hardware_tab):
    source = "a = x(3, 40, grad=False)\nfor _ in range(10): a = a.log_softmax(1)\na"
    Case("chain", source).check(hardware_tab, "webgpu")


def test_fusion_changes_no_bit(each_tab):
    def run(fusion):
        each_tab.javascript(f"borch.tuning.fusion = {fusion}")
        before = each_tab.javascript("return borch.statistics().dispatches")
        values = each_tab.run(HELPERS + ROUNDED, "webgpu")
        return values, each_tab.javascript("return borch.statistics().dispatches") - before

    (apart, many), (fused, few) = run("false"), run("true")
    assert fused == apart
    assert few < many / 3
