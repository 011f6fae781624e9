"""Seeded chains of views, in-place writes, broadcasts and backward passes, against real PyTorch."""

import json
import random

import pytest
from harness import assert_same, reference
from harness.compare import HELPERS
from harness.portable import loads

VIEWS = ["{a}.t()", "{a}[1:]", "{a}[:, ::2]", "{a}[-1:, :]", "{a}[:, :2]", "{a}.view_as({a})", "{a}[0][None]", "{a}.narrow(1, 0, 1)", "{a}.diagonal()[:, None]", "{a}.unsqueeze(1).squeeze(1)", "{a}.detach()"]  # fmt: skip
VALUES = ["{a} * {b}[:1, :1]", "{a}.tanh()", "{a} + {b}.sum()", "{a}.clone()", "{a}[:, :1] * {b}[:1]", "{a} @ {a}.t() / 4", "{a}[:1].expand(3, -1) * 2", "{a}.double().sin().float()", "{a}[[0, -1]]"]  # fmt: skip
WRITES = ["{a}.mul_(0.5)", "{a}.add_({b}.mean())", "{a}.relu_()", "{a}.tanh_()", "{a}[0] = {b}.mean()", "{a}[:, -1].zero_()", "{a}.copy_({b}[:1, :1] * 2)", "{a}[[0]] = 2", "{a}[-1].mul_({b}.tanh().mean())", "{a}.masked_fill_({a} > 1, 0.25)"]  # fmt: skip

# A program's outcome is its values and gradients, or the step at which it was refused. No program writes
# to a leaf, but PyTorch takes an old view for one when its base has since gained a history.
DRIVER = """
def outcome(lines):
    scope = {"leaf": x(3, 4), "other": x(4, 3), "torch": torch}
    for step, line in enumerate(lines):
        try:
            exec(line, scope)
        except RuntimeError as error:
            return "mistaken" if str(error).startswith("a leaf Variable") else step
    names = sorted(name for name in scope if name.startswith("v"))
    return [scope[name].detach().clone() for name in names], scope["leaf"].grad, scope["other"].grad
"""


def program(seed):
    choose = random.Random(seed)
    lines, names = ["v0 = leaf * 1", "v1 = other + 1", "v2 = other.detach() * 2"], ["v0", "v1", "v2"]
    for _ in range(choose.randint(3, 8)):
        kind = choose.choice([VIEWS, VIEWS, VALUES, WRITES, WRITES])
        line = choose.choice(kind).format(a=choose.choice(names[-4:]), b=choose.choice(names))
        if kind is not WRITES:
            names.append(f"v{len(names)}")
            line = f"{names[-1]} = {line}"
        lines.append(line)
    loss = " + ".join(f"({name} * {name}).sum() * {i + 1}" for i, name in enumerate(names))
    if choose.random() < 0.3:
        return [*lines, f"(torch.autograd.grad({loss}, leaf, create_graph=True)[0] ** 2).mean().backward()"]
    return [*lines, f"({loss}).backward()"]


@pytest.fixture(params=[True, False], ids=["fused-and-replayed", "op-by-op"])
def replay(request, tab):
    before = tab.javascript("return { fusion: borch.tuning.fusion, replay: borch.tuning.replay }")
    tab.javascript(f"borch.tuning.fusion = borch.tuning.replay = {json.dumps(request.param)}")
    yield request.param
    tab.javascript(f"Object.assign(borch.tuning, {json.dumps(before)})")


@pytest.mark.parametrize(("backend", "count"), [("cpu", 400), ("webgpu", 30)])
def test_random_programs_agree_and_free_their_memory(backend, count, replay, tab):
    programs = [program(seed) for seed in range(count) for _ in range(3 if replay and seed % 3 == 0 else 1)]
    source = HELPERS + DRIVER + "[outcome(lines) for lines in programs]"
    expected = loads(reference(source, programs=programs)["value"])
    before = tab.run("import gc; gc.collect(); torch.memory()")
    actual = tab.run(source, backend, programs=programs)
    assert tab.run("import gc; gc.collect(); torch.memory()") == before
    assert sum(isinstance(outcome, tuple) for outcome in expected) > len(programs) / 2
    for lines, ours, theirs in zip(programs, actual, expected, strict=True):
        if theirs != "mistaken":
            assert_same(ours, theirs, "; ".join(lines))
