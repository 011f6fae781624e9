"""`compile`, `jit` and `checkpoint` are for speed or memory, but each changes some results too."""

import gc
import textwrap

import pytest
from harness import Case, RemoteError

START = """
import random, warnings
from torch.utils.checkpoint import checkpoint, checkpoint_sequential
torch.manual_seed(0); random.seed(0)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.gain = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout()), 2
    def forward(self, t):
        rows, width = t.shape
        return self.body(t.view(t.size(0), -1)).view(rows, 2, width // 2) * self.gain
    def twice(self, t): return t * self.gain
net, t = Net(), x(3, 4, grad=False)
trace = torch.jit.trace
"""
AGREE = {
    "compiled-names": """
        fast = torch.compile(net, backend="eager")
        fast.gain = 3; fast.eval()
        names = list(fast.state_dict()), [name for name, _ in fast.named_modules()], repr(fast)
        names, fast._orig_mod is net, net.gain, net.training, fast.training, fast.twice(t), fast(t), list(copy.deepcopy(fast).state_dict())
    """,
    "trace-keeps-its-mode": """
        traced = trace(net.eval(), t)
        net.train(); net.gain = 5; traced.train()
        traced(x(5, 4)), traced(t=t), list(traced.state_dict()), repr(traced)
    """,
    "trace-in-training-goes-on-dropping": """
        traced = trace(net, t).eval()
        traced(t), traced(t), net.body[1].running_mean
    """,
    "trace-shares-weights": """
        traced = trace(net.eval(), t)
        twin = copy.deepcopy(traced)
        traced(t).sum().backward()
        torch.optim.SGD(traced.parameters(), 0.1).step()
        net(t), traced(t), twin(t), traced.double()(t.double())
    """,
    "trace-keeps-what-python-read": """
        functions = [
            lambda a: a if a.sum() > 0 else -a, lambda a: a * a.max().item(), lambda a: a + sum(a[0].tolist()),
            lambda a: a * len(a), lambda a: a / math.sqrt(a.size(0) * 2), lambda a: a * int(a.shape[0]),
            lambda a: a * a.shape[0], lambda a: a + float(a.numpy().sum()), lambda a: a * random.random(),
        ]
        [trace(f, t.abs(), check_trace=False)(-x(5, 4, grad=False).abs()) for f in functions], random.random()
    """,
    "trace-keeps-globals-and-has-no-side-effects": """
        scale, calls = 2, []
        def f(a):
            print("ran"); calls.append(1)
            return a * scale
        traced = trace(f, (t,))
        scale = 3
        traced(t), calls, scale
    """,
    "trace-warns": """
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            trace(lambda a: a * a.sum().item(), t)
        any(one.category is torch.jit.TracerWarning for one in caught)
    """,
    "trace-of-several-methods": """
        traced = torch.jit.trace_module(net.eval(), {"forward": t, "twice": t})
        traced(t), traced.twice(x(2))
    """,
    "trace-of-library-layers": """
        layers = nn.TransformerEncoderLayer(4, 2, 8).eval(), nn.LSTM(4, 2), nn.Conv1d(3, 2, 1)
        [trace(layer, x(2, 3, 4))(x(5, 3, 4)) for layer in layers]
    """,
    "script-has-its-own-mode": """
        scripted = torch.jit.script(net.body).eval()
        frozen = torch.jit.freeze(scripted)
        net.body.training, scripted(t), scripted[0].weight is net.body[0].weight, frozen(t), list(frozen.state_dict())
    """,
    "data-parallel": "both = nn.DataParallel(net); list(both.state_dict()), both(t)",
    "reentrant-needs-an-input-with-a-gradient": """
        outputs = checkpoint(net, t), checkpoint(net, t, use_reentrant=True), checkpoint(net, t, use_reentrant=False)
        checkpoint_sequential(net.body, 2, t).square().sum().backward()
        outputs, [p.grad for p in net.parameters()]
    """,
    "reentrant-gradients": """
        a = x(3, 4)
        def f(u, k, v): return net(u * v) * k, "text", u.argmax(), u.exp()
        for reentrant in (True, False):
            y, text, index, z = checkpoint(f, a * 2, 3, t, use_reentrant=reentrant)
            print(type(y.grad_fn).__name__ if reentrant else "", text)
            (y.relu_().sum() + z.sum()).backward()
        index, a.grad, net.body[0].weight.grad, net.body[1].running_mean, torch.rand(1)
    """,
    "checkpoint-finds-outputs-in-any-dict-or-list": """
        class Named(dict): pass
        class Listed(list): pass
        a = x(3)
        def f(u): return (h := u.exp()).sin(), Named(rest=Listed([h.cos()]))
        grads(checkpoint(f, a, use_reentrant=False)[1]["rest"][0], a)
    """,
    "checkpoints-nest-and-keep-autocast": """
        a, layer = x(3, 4), net.body[0]
        for reentrant in (True, False):
            run = lambda f, u: checkpoint(f, u, use_reentrant=reentrant)
            with torch.autocast("cpu"):
                y = run(lambda u: run(layer, u).tanh(), a)
            y.sum().backward()
        y, a.grad.bfloat16()
    """,
}
REFUSED = {
    "compiled-keys-do-not-fit": "net.load_state_dict(torch.compile(net).state_dict())",
    "plain-keys-do-not-fit": "torch.compile(net).load_state_dict(net.state_dict())",
    "trace-gives-a-number": "trace(lambda a: 3, t)",
    "trace-gives-a-dict": "trace(lambda a: {'a': a}, t)",
    "trace-of-a-part": "trace(net, t).body(t)",
    "freezing-in-training": "torch.jit.freeze(trace(net, t))",
    "reentrant-with-grad": "a = x(3, 4); torch.autograd.grad(checkpoint(net, a).sum(), a)",
    "reentrant-with-inputs": "a = x(3, 4); checkpoint(net, a).sum().backward(inputs=[a])",
    "reentrant-with-keywords": "checkpoint(net, t=t, use_reentrant=True)",
}


@pytest.fixture(scope="module", autouse=True)
def collector_paused():
    """Dynamo's garbage can raise as it is collected, and Python 3.11's parser fails if that is during a parse."""
    gc.disable()
    yield
    gc.enable()
    gc.collect()


@pytest.mark.parametrize("name", AGREE)
def test_agrees_with_torch(name, tab):
    Case(name, START + textwrap.dedent(AGREE[name])).check(tab, "auto")


@pytest.mark.parametrize("name", REFUSED)
def test_refuses_as_torch_does(name, tab):
    Case(name, START + REFUSED[name], raises=4).check(tab, "auto")


@pytest.mark.parametrize("body", ["a * 2 if a.size(0) > 2 else a", "sum(a[i] for i in range(a.shape[0]))"])
def test_a_trace_that_a_size_would_send_another_way_raises(body, tab):
    source = (
        f"traced = torch.jit.trace(lambda a: {body}, torch.ones(3)); traced(torch.ones(size)).sum().item()"
    )
    assert tab.run(source, size=3) in (3, 6)
    with pytest.raises(RemoteError, match="RuntimeError: For this input the traced code takes another path"):
        tab.run(source, size=2)
