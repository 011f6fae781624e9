"""Hooks, custom functions, the graph's objects and the transforms built on the backward pass."""

import pytest
from harness import Case

CUBE = """
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t, factor):
        ctx.save_for_backward(t, None)
        ctx.factor = factor
        return t ** 3 * factor
    @staticmethod
    def backward(ctx, g):
        t, _ = ctx.saved_tensors
        assert g.sum().item() != 1e9 and t.requires_grad and ctx.needs_input_grad == (True, False)
        return 3 * ctx.factor * t * t * g, None
def function(forward, backward, **more):
    members = dict(forward=forward, backward=backward, **more)
    return type("Mine", (torch.autograd.Function,), {k: staticmethod(v) for k, v in members.items()}).apply
"""
MLP = "torch.manual_seed(0); net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)); seen = []\n"


def custom(id, source, **options):
    return Case(id, CUBE + source, **options)


HOOKS = [
    Case("tensor-hooks-chain", "a = x(3); b = a * 2; b.register_hook(lambda g: g * 3); h = b.register_hook(lambda g: g * 0); b.register_hook(lambda g: print(g.sum().item())); a.register_hook(lambda g: g + 1); h.remove(); b.retain_grad(); b.sum().backward(); a.grad, b.grad"),
    Case("hook-order", "a = x(1); b, c = a * 2, a * 3; d = b + c; [t.register_hook(lambda g, n=n: print(n)) for n, t in zip('abcd', (a, b, c, d))]; d.backward()"),
    Case("hook-keeps-gradient", "a = x(3); kept = []; a.register_hook(kept.append); (a * 2).sum().backward(); (a * 3).sum().backward(); kept, a.grad"),
    Case("hook-across-a-write", "a = x(3); b = a * 2; b.register_hook(lambda g: g * 5); b.mul_(3); b.register_hook(lambda g: g + 1); grads(b, a)"),
    Case("hook-outlives-its-tensor", "a = x(3); b = a * 2; b.register_hook(lambda g: g * 5); c = b.sum(); del b; grads(c, a)"),
    Case("freezing-keeps-hooks-and-graphs", "a = x(3); a.register_hook(lambda g: g * 2); y = (a * 3).sum(); a.requires_grad_(False).requires_grad_(True); y.backward(); a.grad"),
    Case("frozen-before-backward", "a = x(3); y = (a * 3).sum(); a.requires_grad_(False); y.backward(); a.grad"),
    Case("post-accumulate", "a = x(3); seen = []; a.register_post_accumulate_grad_hook(lambda t: seen.append((t is a, t.grad.clone()))); [(a * a).sum().backward() for _ in 'ab']; seen"),
    Case("hook-needs-grad", "torch.ones(1).register_hook(print)", raises=True),
    Case("hook-changes-size", "a = x(3); a.register_hook(lambda g: g[:2]); a.sum().backward()", raises=1),
    Case("node-hooks", "a, b = x(3), x(3); c = a * b; seen = []; c.grad_fn.register_prehook(lambda g: (g[0] * 2,)); c.grad_fn.register_hook(lambda i, o: seen.append((i, o)) or (i[0], i[1] * 0)); grads(c, a, b), seen"),
    Case("full-backward-hooks", MLP + "[m.register_full_backward_hook(lambda m, i, o: seen.append((repr(m), i, o))) for m in net]; net[1].register_full_backward_pre_hook(lambda m, o: (o[0] * 2,)); net[2].register_full_backward_hook(lambda m, i, o: (i[0] + 1,)); y = net(x(5, 3, grad=False)); grads(y, net[0].weight), seen, y.grad_fn.name()"),
    Case("old-backward-hook", MLP + "net[1].register_backward_hook(lambda m, i, o: seen.append((i, o)) or (i[0] * 2,)); grads(net(x(5, 3)), net[0].weight), seen"),
    Case("retain-grad-under-grad", "a = x(3); b = a * 2; b.retain_grad(); torch.autograd.grad((b * b).sum(), a), b.grad, a.grad"),
    Case("backward-to-inputs", "a, b = x(3), x(3); c = a * b; (c * c).sum().backward(inputs=[a, c]); a.grad, b.grad, c.grad"),
]  # fmt: skip

FUNCTIONS = [
    custom("custom-twice", "a = x(4); y = Cube.apply(a, 2); print(type(y.grad_fn).__name__, y.grad_fn.factor, len(y.grad_fn.next_functions)); second_grads(y, a)"),
    custom("custom-unrecorded", "a = x(4)\nwith torch.no_grad(): y = Cube.apply(a, 2)\ny, Cube.apply(a.detach(), 1)"),
    custom("saves-its-output", "f = function(lambda c, t: (y := t.exp(), c.save_for_backward(y))[0], lambda c, g: g * c.saved_tensors[0]); a = x(3); second_grads(f(a), a)"),
    custom("setup-context", "f = function(lambda t, k=3: t * t * k, lambda c, g: (2 * g * c.saved_tensors[0] * c.k, None), setup_context=lambda c, i, o: (c.save_for_backward(i[0]), setattr(c, 'k', i[1]))); a = x(3); grads(f(a) + f(a, k=2), a)"),
    custom("returns-its-input", "f = function(lambda c, t: t, lambda c, g: -g); a = x(3); grads(f(a) * a, a), a.is_leaf"),
    custom("several-outputs", "f = function(lambda c, t: (t * 2, t * 3, (m := t + 1), c.mark_non_differentiable(m), t > 0), lambda c, g, h, m, n, b: print(h.tolist(), m.tolist(), n, b.dtype) or g * 2); a = x(3); y = f(a); grads(y[0], a), y"),
    custom("unmaterialised", "f = function(lambda c, t: c.set_materialize_grads(False) or (t * 2, t * 3), lambda c, g, h: print(h) or g); a = x(3); grads(f(a)[0], a)"),
    custom("dirty-view", "f = function(lambda c, t: c.mark_dirty(t) or t.mul_(2), lambda c, g: g * 7); a = x(4); b = a * 1; v = b[1:3]; f(v) is v, grads(b, a)"),
    custom("nested-backward", "def back(c, g):\n    with torch.enable_grad():\n        t = c.saved_tensors[0].detach().requires_grad_(); Cube.apply(t, 1).backward(g)\n    return t.grad\nf = function(lambda c, t: c.save_for_backward(t) or t ** 3, back); a = x(3); grads(f(a * 2), a)"),
    custom("gradient-is-summed-and-cast", "f = function(lambda c, t: t * 2, lambda c, g: g.double().expand(2, 3)); a = x(3); grads(f(a), a)"),
    custom("saved-is-overwritten", "b = x(3) * 2; y = Cube.apply(b, 1); b.add_(1); y.sum().backward()", raises=14),
    custom("saved-is-freed", "y = Cube.apply(x(1), 1); y.backward(); y.backward()", raises=12),
    custom("too-few-gradients", "function(lambda c, s, t: s * t, lambda c, g: g)(x(1), x(1)).backward()", raises=True),
    custom("gradient-of-wrong-shape", "function(lambda c, t: t * 2, lambda c, g: torch.ones(4))(x(3)).sum().backward()", raises=True),
    custom("gradient-for-a-number", "function(lambda c, t, k: t * k, lambda c, g: (g, g))(x(1), 2).backward()", raises=True),
    custom("write-to-a-returned-input", "function(lambda c, t: t, lambda c, g: g)(x(3) * 2).mul_(2)", raises=12),
    custom("once-differentiable", "f = function(lambda c, t: t * 2, torch.autograd.function.once_differentiable(lambda c, g: g * 2)); a = x(1); torch.autograd.grad(f(a) ** 2, a, create_graph=True)[0].backward()", raises=True),
    custom("gradcheck", "a = x(2, 2, dtype=torch.float64); wrong = function(lambda c, t: t * 2, lambda c, g: g); A = torch.autograd; A.gradcheck(Cube.apply, (a, 2)), A.gradgradcheck(Cube.apply, (a, 2)), A.gradcheck(wrong, a, raise_exception=False), a"),
]  # fmt: skip

GRAPH = [
    Case("nodes", "a = x(2); y = (a * torch.ones(2)).tanh(); (m, i), = y.grad_fn.next_functions; (leaf, _), other = m.next_functions; repr(y.grad_fn).split()[:3], y.grad_fn is y.grad_fn, m.name(), i, other, leaf.name(), leaf.variable is a, a.grad_fn"),
    Case("base-and-version", "a = torch.ones(4); v = a[1:].view(3, 1); v.add_(1); b = x(2) * 2; v._base is a, a._base, a._version, b.detach_() is b, b.is_leaf, b"),
    Case("saved-values", "a = x(3); print(a.exp().grad_fn._saved_result, (a * a).grad_fn._saved_self)"),
    Case("second-pass-through-a-scaling", "y = (2 * x(3)).sum(); y.backward(); y.backward()", raises=12),
    Case("second-pass-with-nothing-saved", "a = x(3); y = (1 - a).mean(); y.backward(); y.backward(); a.grad"),
    Case("inference-mode", "torch.inference_mode()(lambda: (torch.is_inference_mode_enabled(), x(2) * 2))(), torch.is_inference_mode_enabled()"),
    Case("named-results", "type(torch.linalg.qr(x(2, 2))).__name__, type(x(2).max(0)).__name__"),
    Case("variable", "from torch.autograd import Variable; v = Variable(torch.ones(2), requires_grad=True); v, isinstance(v, Variable), Variable(v * 2)"),
    Case("anomaly", "a = torch.zeros(2, requires_grad=True)\nwith torch.autograd.detect_anomaly(): (a.sqrt() * 0).sum().backward()", raises=True),
    Case("subclass", "class Mine(torch.Tensor): pass\nm = Mine([1., 2.]); type(m).__name__, type(copy.copy(m)).__name__, (m * 2).tolist()"),
    Case("python-maps", "t = torch.ones(2, 2); t.apply_(lambda v: v + 1).map_(torch.tensor([1., 2.]), pow), t.new([3]), t.new_tensor([1])"),
    Case("storages", "a = torch.arange(6); v = a[2:]; c, w = copy.deepcopy((a, v)); w += 1; v.storage().tolist(), v.untyped_storage().nbytes(), v.data_ptr() - a.data_ptr(), v.untyped_storage().data_ptr() == a.data_ptr(), a, c"),
    Case("jacobians", "from torch.autograd.functional import *; a, b = x(2, grad=False), x(3); f = lambda s, t: (s[:, None] * t.tanh(), s.sum()); g = lambda s, t: (s.sum() * t ** 3).sum(); jacobian(f, (a, b)), hessian(g, (a, b)), jvp(f, (a, b), (a, b)), vjp(torch.exp, a, a), hvp(g, (a, b), (a, b)), jacobian(torch.tanh, b, create_graph=True)"),
    Case("batched-seeds", "a = x(3); torch.autograd.grad(a * a, a, torch.eye(3), is_grads_batched=True)"),
    Case("func-transforms", "from torch.func import *; a, w = x(3, grad=False), x(3); f = lambda t: (t ** 3).sum(); grad(f)(a), grad(grad(f))(a[0]), grad(lambda t: f(t * w))(a), hessian(f)(a), jacfwd(torch.tanh)(a), jvp(torch.exp, (a,), (a,)), vjp(torch.exp, a)[1](a), vmap(torch.mul, (1, None), 1)(x(3, 2), a)"),
    Case("per-sample-gradients", MLP + "from torch.func import *; p = {k: v.detach() * 2 for k, v in net.named_parameters()}; vmap(grad(lambda p, t: functional_call(net, p, t).sum()), (None, 0))(p, x(4, 3, grad=False)), net[0].weight"),
    Case("checkpoint", MLP + "from torch.utils.checkpoint import *; a = x(5, 3); f = lambda t: (h := F.dropout(net(t)), h.exp()); p, q = checkpoint(f, a * 2, use_reentrant=False); second_grads(p * q + checkpoint_sequential(net, 2, a, use_reentrant=False), a, net[0].weight), torch.rand(1)"),
]  # fmt: skip


@pytest.mark.parametrize("case", HOOKS + FUNCTIONS + GRAPH)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
