"""`saved_tensors_hooks` and `save_on_cpu`: a node keeps what the hooks make of its tensors, and nothing else."""

import pytest
from harness import Case

SETUP = """
from torch.autograd.graph import save_on_cpu, saved_tensors_hooks
from torch.utils.checkpoint import checkpoint
def telling(name):
    def pack(t): print(name, "packs", t); return [t.detach()]
    def unpack(kept): print(name, "unpacks"); return kept[0]
    return saved_tensors_hooks(pack, unpack)
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t): ctx.save_for_backward(t); return t ** 3
    @staticmethod
    def backward(ctx, grad): return 3 * ctx.saved_tensors[0] ** 2 * grad
a, b = x(3), x(3)
"""
CASES = {
    "each-pass-unpacks": """
with telling("hook"):
    for _ in range(3): y = (a * b).exp()
print(y.grad_fn._saved_result)
y.sum().backward(retain_graph=True); y.sum().backward()
a.grad, b.grad""",
    "what-is-unpacked-is-used": """
with saved_tensors_hooks(lambda t: t.detach().half(), lambda t: t.float() + 1):
    y = Cube.apply(a * b).tanh_()
grads(y, a, b)""",
    "only-the-innermost": """
with telling("outer"):
    y = a.sin()
    with telling("inner"): y = Cube.apply(y.cos())
grads(y, a)""",
    "the-callers-own-objects": """
seen, c = [], a + 1
with saved_tensors_hooks(lambda t: seen.append(t is b or t is c) or t, lambda t: t): y = c * b
seen, second_grads(y * y, a, b)""",
    "on-the-cpu": """
w = x(3, 3)
with save_on_cpu(pin_memory=False):
    y = checkpoint(lambda t: Cube.apply(t @ w), (a * b).softmax(0), use_reentrant=False).relu()
grads(y, a, b, w)""",
}
REFUSALS = {
    "not-a-tensor": "with saved_tensors_hooks(id, str): y = a.exp()\ny.sum().backward()",
    "a-second-pass": "with save_on_cpu(): y = a.exp().sum()\ny.backward(); y.backward()",
}


@pytest.mark.parametrize(
    "case",
    [Case(name, SETUP + source, name in REFUSALS and 8) for name, source in (CASES | REFUSALS).items()],
)
def test_matches_pytorch(case, tab):
    case.check(tab, "webgpu" if case.id == "on-the-cpu" else "cpu")


def test_the_graph_holds_only_what_was_packed(tab):
    source = """
        from torch.autograd.graph import saved_tensors_hooks
        def held(pack):
            start = torch.memory()["bytes"]
            with saved_tensors_hooks(pack, lambda t: t):
                loss = w.exp().exp().sum()
            during = torch.memory()["bytes"] - start
            del loss
            torch.ones(1)
            return during, torch.memory()["bytes"] - start
        w = torch.zeros(1000, requires_grad=True)
        held(lambda t: t.detach().half()), held(lambda t: t)
    """
    assert tab.run(source, "cpu") == ((4004, 0), (8004, 0))
