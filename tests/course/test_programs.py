"""Course code must print here what it prints on PyTorch: text and whole numbers exactly, fractions closely."""

import math
import re
import textwrap
from pathlib import Path

import pytest
from harness import reference

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))
FRACTION = re.compile(r"(-?\d+\.\d*(?:e[-+]?\d+)?)")

AS_A_SCRIPT = """
    import contextlib, tempfile
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(text, {"__name__": "__main__"})
"""

# As at Python's prompt, each expression shows its value, and an error does not end the session.
AT_THE_PROMPT = """
    import ast
    torch.manual_seed(0)
    np.random.seed(0)
    for statement in ast.parse(text).body:
        try:
            exec(compile(ast.Interactive([statement]), "<prompt>", "single"))
        except (RuntimeError, ValueError, IndexError) as error:
            print(type(error).__name__, str(error).splitlines()[0])
"""

SESSIONS = {
    "masked-softmax-and-positions": """
        scores, lengths = torch.rand(2, 2, 4), torch.repeat_interleave(torch.tensor([2, 3]), 2)
        scores.reshape(-1, 4)[~(torch.arange(4.0)[None, :] < lengths[:, None])] = -1e6
        F.softmax(scores, dim=-1)
        table, angles = torch.zeros(1, 3, 4), torch.arange(3.0).reshape(-1, 1) / torch.pow(10000, torch.arange(0, 4, 2.0) / 4)
        table[:, :, 0::2], table[:, :, 1::2] = torch.sin(angles), torch.cos(angles)
        table.sum(axis=1, keepdims=True), table.max(axis=2), f"{table.sum():>8.1f}"
    """,
    "lazy-layers": """
        net = nn.Sequential(nn.LazyConv2d(6, 5, padding=2), nn.Sigmoid(), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(3))
        net, net[0].weight
        net(torch.rand(2, 1, 4, 4)), net, net[2].running_var
    """,
    "written-for-version-0.4": """
        from torch.autograd import Variable
        x = Variable(torch.FloatTensor([[1, 2], [3, 4]]), requires_grad=True)
        torch.mean(x * x).backward()
        x.grad, x.volatile, x.data.new(2).zero_(), torch.max(x, 1)[1].data.tolist()
        torch.typename(x), torch.typename(nn.ReLU()), torch.typename(len), torch.typename(3)
        F.softmax(x), F.mse_loss(x, x * 2, size_average=False), torch.LongTensor(2).random_(0, 5)
        p, g = torch.ones(2), torch.arange(2.0)
        p.add_(-0.1, g)
        p.addcmul_(0.5, g, g)
        p.addcdiv_(-1, g, p + 1)
        torch.add(p, 2, g), p.sub(2, g), x.data.clone().addmm_(1, -2, x.data, x.data), torch.addmm(2, p, 3, x, x)
    """,
    "whole-numbers-from-numpy": """
        scores, labels = torch.randn(4, 3), torch.from_numpy(np.random.randint(0, 3, 4))
        F.cross_entropy(scores, labels), F.one_hot(labels), scores.gather(1, labels[:, None]), torch.LongTensor(labels)
        seen = torch.arange(5)
        seen[[4, 3, 2, 1]] = labels
        seen, seen.tensor_split(labels[:1]), scores[np.arange(4), labels] / np.sqrt(3)
        tokens = np.array([3, 50000], dtype=np.uint16)
        torch.tensor(tokens, dtype=torch.long), torch.as_tensor(tokens, dtype=torch.float), torch.LongTensor(tokens)
    """,
    "character-model": """
        g = torch.Generator().manual_seed(2147483647)
        X, Y = torch.randint(0, 27, (30000, 3), generator=g), torch.randint(0, 27, (30000,), generator=g)
        C, W = parameters = [torch.randn(shape, generator=g, requires_grad=True) for shape in [(27, 10), (30, 27)]]
        for rate in 10 ** torch.linspace(-2, -1, 3):
            batch = torch.randint(0, len(X), (3000,), generator=g)
            hidden = C[X[batch]].view(-1, 30) @ W
            loss = F.cross_entropy(torch.tanh((hidden - hidden.mean(0)) / hidden.std(0)), Y[batch])
            loss.backward()
            for p in parameters:
                p.data += -rate * p.grad
                print(f"{loss.item():.4f}", (rate * p.grad.std() / p.data.std()).log10())
                p.grad = None
        counts = torch.zeros(27, 27).index_put_((X[:, 0], Y), torch.ones(30000), accumulate=True)
        torch.multinomial(counts[0], 8, replacement=True, generator=g), (X == 3).nonzero()[-2:], torch.bincount(Y)[:4]
    """,
    "large-tensors-move-between-the-processors": """
        A = torch.randn(300, 300)
        B = A * 2 + 1
        shared = B.numpy()
        shared[0, 0] = 5
        B.mul_(2)[0, :2], shared[0, :2], (B @ B)[0, :2]
        C = A.exp()
        C[:, 3] = torch.arange(300)
        C[C > 5] = 0
        C[5].zero_().sum(), C.double().sum(), C.argmax(), C.quantile(0.3), C.T[3, :4].tolist(), C.normal_()[-1, -3:]
        A.requires_grad_()[A * 2 > 0].double().sum().backward()
        A.grad.sum(), torch.arange(100000).pow(3).sum()
    """,
    "looking-at-the-graph": """
        x, y = torch.randn(3, requires_grad=True), torch.zeros(3)
        y[0] = x.sum()
        y[1:] += x[1:]
        y, y[0], x.pow(2).grad_fn._saved_self is x, x.exp().grad_fn._saved_result
        x.sigmoid().add_(1).sum().backward()
        t = torch.tensor([-1.0, 2.0], requires_grad=True)
        torch.autograd.grad(torch.xlogy(t, t) + torch.special.xlog1py(t, 2 * t), t, torch.tensor([0.0, 1.0]))
    """,
    "first-mistakes": """
        scores = torch.ones(2, 3)
        nn.Conv2d(3, 4, 3)(torch.ones(1, 1, 5, 5))
        nn.Linear(3, 2)(scores.double())
        nn.BatchNorm1d(3)(scores[:1])
        nn.LSTM(3, 2)(scores[None], (torch.ones(1, 1, 2),) * 2)
        F.cross_entropy(scores, torch.tensor([[0], [1]]))
        F.binary_cross_entropy(scores, scores[:, 0])
        torch.stack([scores, scores.T])
        scores.t().view(-1)
        1 - (scores > 0)
        torch.optim.SGD([], 0.1)
    """,
    "too-large-for-half": """
        h = torch.zeros(3).half()
        h.masked_fill(h == 0, -1e9)
        h.scatter(0, torch.tensor([0]), 1e9)
        h[:2] = 1e9
        h[h == 0] = -1e9
        h
    """,
    "integer-images": """
        row = torch.arange(2001).remainder(251).short().view(1, 1, -1)
        F.conv1d(row, row), F.conv1d(row.long() * 2**20, row.long()), F.max_pool2d(row.byte(), (1, 1000))
    """,
    "pruning": """
        from torch.nn.utils import prune
        conv, linear = model = nn.Sequential(nn.Conv2d(1, 3, 2), nn.Linear(4, 2))
        prune.random_unstructured(conv, name="weight", amount=0.3).weight
        prune.l1_unstructured(conv, "bias", 1).bias
        prune.ln_structured(conv, "weight", amount=0.5, n=2, dim=0).weight_mask.flatten()
        list(model.state_dict()), [type(hook).__name__ for hook in conv._forward_pre_hooks.values()]
        prune.remove(conv, "weight").weight, prune.is_pruned(model), prune.is_pruned(linear)
        prune.global_unstructured([(conv, "weight"), (linear, "weight")], prune.L1Unstructured, amount=0.6)
        model(torch.rand(1, 1, 5, 5)).sum().backward()
        linear.weight_orig.grad, prune.random_structured(linear, "weight", 1, 1).weight_mask
        prune.custom_from_mask(linear, "bias", torch.tensor([0, 1])).bias
        prune.l1_unstructured(linear, "bias", 5)
        prune.remove(conv, "weights")
    """,
}


def assert_prints_the_same(tab, backend, runner, text):
    ours, theirs = tab.execute(runner, backend, text=text), reference(runner, text=text)
    for outcome in (theirs, ours):
        assert "error" not in outcome, outcome["error"][2]
    assert theirs["printed"]
    actual, expected = (FRACTION.split(" ".join(outcome["printed"].split())) for outcome in (ours, theirs))
    assert [part.strip() for part in actual[::2]] == [part.strip() for part in expected[::2]]
    for pair in zip(actual[1::2], expected[1::2], strict=True):
        assert math.isclose(*map(float, pair), rel_tol=1e-3, abs_tol=2e-4), ours["printed"]


@pytest.mark.parametrize("placement", ["auto", "webgpu", "cpu"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_prints_the_same(program, placement, tab):
    assert_prints_the_same(tab, placement, AS_A_SCRIPT, program.read_text(encoding="utf-8"))


@pytest.mark.parametrize("placement", ["auto", "webgpu", "cpu"])
@pytest.mark.parametrize("name", SESSIONS)
def test_a_session_prints_the_same(name, placement, tab):
    assert_prints_the_same(tab, placement, AT_THE_PROMPT, textwrap.dedent(SESSIONS[name]))
