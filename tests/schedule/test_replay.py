"""A call that comes again is replayed, and must notice all that has changed. Counts are in `tests/unit/replay.test.ts`."""

import pytest
from harness import Case

# Each body runs for `i` from 0 to 5. What it does differently in the last turns meets the recipes of the first.
LOOPS = {
    "a-training-step": """
        if i == 0:
            torch.manual_seed(0)
            net = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(True), nn.Flatten(), nn.Dropout(), nn.Linear(8, 3))
            sgd = torch.optim.SGD(net.parameters(), 0.1)
        net.train(i != 4)
        loss = F.cross_entropy(net(x(4, 1, 4, 4, grad=False)), (torch.arange(4) + i) % 3)
        if i % 3 == 0:
            sgd.zero_grad()
        loss.backward()
        sgd.step()
        seen = loss, [t.clone() for t in net.state_dict().values()]
    """,
    "an-argument-twice": "a = x(3); b = a if i in (3, 5) else x(3); seen = grads(a * b + a, a, b)",
    "overlapping-arguments": "a = x(5, grad=False); b = a if i > 3 else a.clone(); seen = a[1:].add_(b[:-1])",
    "a-single-value-on-the-cpu": "a = x(4); seen = grads(a * torch.tensor(i + 0.5), a), a[torch.tensor(i % 4)]",
    "numbers-that-look-alike": "seen = torch.ones(2, dtype=torch.int32) * [1, 1, 1, 1.0, True, -1][i], 1 / (torch.ones(1) * [0.0, -0.0][i > 3])",
    "a-frozen-weight": "a, w = x(2, 3), x(4, 3, grad=i < 4); F.linear(a, w).tanh().sum().backward(); seen = a.grad, w.grad",
    "fewer-gradients-wanted": "a, w = x(2, 3), x(4, 3); seen = grads(F.linear(a, w), *[a, w][: 2 - i // 4])",
    "an-unused-output": "a = x(4); p, q = a.exp().chunk(2); seen = grads(p * (q if i < 4 else 2), a)",
    "a-write-before-backward": """
        a = x(3)
        y = a.exp()
        if i > 3:
            y.detach().add_(1)
        seen = grads(y, a), y._version
    """,
    "data-replaced-before-backward": """
        a, b = x(3), x(3)
        y = a * b
        if i > 3:
            b.data = torch.ones(3)
        seen = grads(y, a)
    """,
    "data-of-another-layout": """
        w = x(3, 3) if i == 0 else w
        w.data = x(3, 3).data.t() if i > 3 else x(3, 3).data
        seen = (w * 2).stride(), grads(w @ w, w)
    """,
    "a-view-that-outlives-a-write": "a = x(4); y = a * 1; v = y[:2]; y.mul_(a if i > 3 else 2); seen = grads(v.sin(), a)",
    "a-leaf-written-in-place": "a = x(3); seen = (a if i > 3 else a.clone()).relu_()",
    "a-second-pass": """
        a = x(3)
        y = (a * 2).sum()
        y.backward(retain_graph=i < 4)
        y.backward()
        seen = a.grad
    """,
    "a-second-derivative": "a = x(3); seen = (second_grads if i > 3 else grads)(a.sin() * a, a)",
    "hooks-and-kept-gradients": """
        a = x(3)
        y = a.tanh()
        if i > 3:
            y.register_hook(lambda grad: grad * 3)
            y.retain_grad()
        y.mul_(1) if i == 5 else None
        y.exp().sum().backward()
        seen = a.grad, y.grad if i > 3 else None
    """,
    "modes": """
        a = x(2, 2)
        with {3: torch.no_grad, 4: torch.inference_mode, 5: lambda: torch.autocast("cpu")}.get(i, torch.enable_grad)():
            y = torch.ones(2, 2) @ a.round()
        seen = y.clone(), y.requires_grad, y.is_inference()
    """,
    "the-default-dtype": """
        torch.set_default_dtype(torch.float64 if i > 3 else torch.float32)
        seen = torch.arange(3) / 2
        torch.set_default_dtype(torch.float32)
    """,
    "memory-that-numpy-shares": """
        a = torch.ones(3)
        shared = a.numpy() if i > 3 else None
        a.mul_(i)
        seen = a.clone(), shared is not None and shared.tolist()
    """,
    "draws": "torch.manual_seed(i); seen = torch.rand(3), F.dropout(torch.ones(8)), torch.ones(2).normal_()",
    "a-bad-index": "seen = x(3, 2)[torch.tensor([0, i]) * 1].tolist()",
    "a-checkpoint": """
        from torch.utils.checkpoint import checkpoint
        a = x(3)
        body = lambda t: (t.sin() * t).exp()
        (checkpoint(body, a, use_reentrant=False) if i > 2 else body(a)).sum().backward()
        seen = a.grad
    """,
}

DRIVER = """
import textwrap
outcomes = []
for i in range(6):
    try:
        exec(textwrap.dedent({body!r}), globals())
        outcomes.append(seen)
    except (RuntimeError, IndexError) as error:
        outcomes.append(type(error).__name__)
assert not isinstance(outcomes[2], str)
outcomes
"""


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_that_changes_agrees(name, tab, backend):
    before = tab.javascript("borch.tuning.replay = true; return borch.statistics().replayed_calls")
    Case(name, DRIVER.format(body=LOOPS[name])).check(tab, backend)
    assert tab.javascript("return borch.statistics().replayed_calls") > before


DROPPING = """
torch.manual_seed(0)
a = torch.ones(1, 2, 192, 192, requires_grad=True)
q = torch.linspace(-1, 1, 2 * 192 * 4).view(1, 2, 192, 4).requires_grad_()
outcomes = []
for _ in range(4):
    ys = F.dropout(a), F.dropout(a[0, 0]), F.scaled_dot_product_attention(q, q, q, dropout_p=0.5)
    outcomes.append([t.tolist() for t in (*ys, *torch.autograd.grad([y.sum() for y in ys], (a, q)))])
[hash(str(outcome)) for outcome in outcomes]
"""


def test_a_replayed_dropout_draws_the_masks_that_a_call_would(tab, backend):
    def run(replay):
        before = tab.javascript(f"borch.tuning.replay = {replay}; return borch.statistics()")
        masks, after = tab.run(DROPPING, backend), tab.javascript("return borch.statistics()")
        return masks, [after[name] - before[name] for name in ("replayed_calls", "spoiled_calls")]

    (expected, _), (actual, (replayed, spoiled)) = run("false"), run("true")
    assert actual == expected
    assert len(set(actual)) == 4
    assert replayed > 10
    assert spoiled == 0


def test_a_repeated_call_warns_each_time(tab):
    source = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(4):
                F.mse_loss(torch.ones(2, 1), torch.ones(2))
        len(caught)
    """
    assert tab.run(source) == 4
