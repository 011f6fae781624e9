"""Whatever a backward pass does, memory returns to where it began, without the cycle collector."""

import textwrap

import pytest
from harness import Case

MEASURE = """
import contextlib, gc
from torch._core.handles import lent_objects
from torch.utils.checkpoint import checkpoint
class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t):
        ctx.result = t.exp()
        ctx.save_for_backward(t, ctx.result)
        return ctx.result
    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[1]
def work():
    a = torch.full((5,), 0.1, requires_grad=True)
{body}
gc.collect()
gc.disable()
try:
    before = torch.memory(), len(lent_objects)
    work()
    after = torch.memory(), len(lent_objects)
finally:
    gc.enable()
before, after
"""

PROGRAMS = {
    "deep-graph": "y = a\nfor _ in range(5000): y = (y * 1.0001).view(5)\ny.sum().backward()\nassert abs(a.grad[0].item() - 1.0001 ** 5000) < 1e-2",
    "deep-graph-dropped": "y = a\nfor _ in range(10000): y = y.view(5)",
    "wide-graph": "torch.stack([a.view(5) for _ in range(300)]).sum().backward()\nassert a.grad[0] == 300",
    "retained": "y = (a * a).exp().sum()\ny.backward(retain_graph=True)\ny.backward(retain_graph=True)",
    "create-graph": "g, = torch.autograd.grad(Exp.apply(a).sum(), a, create_graph=True)\ng.sum().backward()",
    "backward-with-create-graph": "(a ** 3).sum().backward(create_graph=True)",
    "custom-never-run": "Exp.apply(Exp.apply(a))",
    "hooks": "b = a * a\nb.register_hook(lambda g: g * b.detach())\na.register_hook(lambda g: g * 2)\na.register_post_accumulate_grad_hook(lambda t: None)\nb.retain_grad()\nb.sum().backward()",
    "hook-raises": "b = Exp.apply(a) * 2\nb.register_hook(lambda g: 1 / 0)\nwith contextlib.suppress(ZeroDivisionError): (b * a).sum().backward()\nassert torch.is_grad_enabled()",
    "version-error": "b = a.exp()\nc = b * a\nb.add_(1)\nwith contextlib.suppress(RuntimeError): c.sum().backward()\nassert torch.is_grad_enabled()",
    "float64-midway": "((a * 2).double().exp().float() * a).sum().backward()",
    "written-views": "b = a * 2\nb[1:].mul_(a[:4])\nb[:2][0] = 3\nb.sum().backward()",
    "module-hooks": "m = nn.Linear(5, 2)\nm.register_full_backward_hook(lambda *_: None)\nm.kept = m(a)\nm.kept.sum().backward()",
    "checkpoint": "for old in (False, True):\n    checkpoint(lambda t: t.exp().exp(), a * 2, use_reentrant=old).sum().backward()\n    checkpoint(torch.exp, a, use_reentrant=old)",
    "transforms": "torch.func.hessian(lambda t: t.exp().sum())(a)",
    "saving": "import io\nf = io.BytesIO()\ntorch.save(nn.Linear(2, 2).state_dict(), f)\nf.seek(0)\nnn.Linear(2, 2).load_state_dict(torch.load(f))\ncopy.deepcopy(nn.Linear(2, 2))",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_memory_returns(name, tab, backend):
    before, after = tab.run(MEASURE.format(body=textwrap.indent(PROGRAMS[name], "    ")), backend)
    assert after == before


def test_checkpoint_holds_no_intermediate(tab):
    plain, checkpointed = tab.run("""
        from torch.utils.checkpoint import checkpoint
        a = torch.ones(7, requires_grad=True)
        def held(run):
            before = torch.memory()["tensors"]
            output = run(lambda t: t.tanh().tanh().tanh(), a)
            return torch.memory()["tensors"] - before
        held(lambda f, t: f(t)), held(lambda f, t: checkpoint(f, t, use_reentrant=False, preserve_rng_state=False))
    """)
    assert (plain, checkpointed) == (3, 1)


def test_a_module_outlives_the_scope_that_made_it(tab):
    assert tab.run("""
        with torch.scope():
            m = nn.Linear(2, 2)
            m.register_buffer("count", torch.zeros(1))
            m.count = m.count + 1
            m.double()(torch.ones(2).double()).sum().backward()
            m.bias.grad = m.bias.grad * 2
            twin = copy.deepcopy(m)
        m.count.tolist(), m.bias.grad.tolist(), twin.count.tolist(), torch.equal(twin.weight, m.weight)
    """) == ([1.0], [2.0, 2.0], [1.0], True)


def test_an_interrupted_wait_leaves_the_runtime_usable(tab):
    assert tab.run(
        """
        from pyodide.ffi import create_once_callable
        from torch._core import bridge
        def attempt():
            t = torch.ones(3) * 2
            bridge.page.queueMicrotask(create_once_callable(bridge.interrupt_waits))
            try:
                t.sum().item()
            except KeyboardInterrupt:
                return t.sum().item()
        before = torch.memory()
        attempt(), (torch.ones(2) * 2).sum().item(), torch.memory() == before, bridge.interrupt_waits()
        """,
        "webgpu",
    ) == (6.0, 4.0, True, False)


HOOKED = """
import gc, weakref
class Pruned(nn.Linear):
    def __init__(self):
        super().__init__(2, 2, bias=False)
        self.mask = torch.tensor([0.0, 3.0])
        self.weight.register_hook(lambda grad: grad * self.mask)
"""


@pytest.mark.parametrize(
    "case",
    [
        Case(
            "a-hook-that-names-its-model-does-not-keep-it",
            HOOKED
            + """
models = [Pruned() for _ in range(3)]
models[1](torch.ones(2)).sum().backward()
models[2].requires_grad_(False)
references = list(map(weakref.ref, models))
del models
gc.collect()
[reference() is None for reference in references]""",
        ),
        Case(
            "hooks-outlast-collections",
            HOOKED + "m = Pruned()\ngc.collect()\nm(torch.ones(2)).sum().backward()\nm.weight.grad",
        ),
        Case(
            "a-graph-keeps-the-hooks-that-it-will-call",
            HOOKED
            + "m = Pruned()\nloss, alive = m(torch.ones(2)).sum(), weakref.ref(m)\ndel m\ngc.collect()\nloss.backward()\nalive().weight.grad",
        ),
    ],
)
def test_the_collector_sees_through_hooks(case, tab):
    case.check(tab, "cpu")
